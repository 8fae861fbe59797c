// Reductions and softmax along one axis.

// Reduces `[outer, len, inner]` along the middle, into `outputs = outer * inner` entries for each split. Each run
// of entries may have a factor.
template <int X, class Combine, int RUN>
DEVICE void reduce(Real* __restrict__ out, const Real* __restrict__ x, const Real* __restrict__ factors, Size outputs,
                   Size len, Size inner, Size tiles) {
    Columns<X> at(tiles);
    Real result = Combine::start();
    if (at.column < outputs) {
        Size first = at.column / inner * len * inner + at.column % inner;
#pragma unroll 4
        for (Size row = at.first_row; row < len; row += at.row_step) {
            Size entry = first + row * inner;
            result = Combine::of(result, factors ? x[entry] * factors[entry / RUN] : x[entry]);
        }
    }
    result = over_block<Combine, X>(result);
    if (at.leads(outputs)) out[at.split * outputs + at.column] = result;
}

template <int HEADS, int CHANNELS, int TEAM>
DEVICE void dot(Real* __restrict__ out, const Real* __restrict__ x, const Real* __restrict__ vectors, Size runs) {
    Team<TEAM> team;
    for (Size run = team.number; run < runs; run += team.count) {
        Real sum = 0;
        for (int channel = team.lane; channel < CHANNELS; channel += TEAM) {
            sum += x[run * CHANNELS + channel] * vectors[run % HEADS * CHANNELS + channel];
        }
        sum = team.template all<Sum>(sum);
        if (team.lane == 0) out[run] = sum;
    }
}

// A row's largest entry, and the sum of the exponentials of its entries less that.
struct Exponentials {
    Real largest, sum;

    template <int TEAM> DEVICE Exponentials(const Team<TEAM>& team, const Real* row, Size width) : largest(Max::start()), sum(0) {
        for (Size column = team.lane; column < width; column += TEAM) largest = Max::of(largest, row[column]);
        largest = team.template all<Max>(largest);
        for (Size column = team.lane; column < width; column += TEAM) sum += exp(row[column] - largest);
        sum = team.template all<Sum>(sum);
    }
};

template <int TEAM, bool LOG> DEVICE void softmax(Real* __restrict__ out, const Real* __restrict__ x, Size rows, Size width) {
    Team<TEAM> team;
    for (Size row = team.number; row < rows; row += team.count) {
        Exponentials parts(team, x + row * width, width);
        for (Size entry = row * width + team.lane; entry < (row + 1) * width; entry += TEAM) {
            out[entry] = LOG ? x[entry] - parts.largest - log(parts.sum) : exp(x[entry] - parts.largest) / parts.sum;
        }
    }
}

template <int TEAM, bool LOG>
DEVICE void softmax_gradient(Real* __restrict__ out, const Real* __restrict__ y, const Real* __restrict__ g, Size rows, Size width) {
    Team<TEAM> team;
    for (Size row = team.number; row < rows; row += team.count) {
        Size first = row * width + team.lane, end = (row + 1) * width;
        Real sum = 0;
        for (Size entry = first; entry < end; entry += TEAM) sum += LOG ? g[entry] : g[entry] * y[entry];
        sum = team.template all<Sum>(sum);
        for (Size entry = first; entry < end; entry += TEAM) {
            out[entry] = LOG ? g[entry] - exp(y[entry]) * sum : y[entry] * (g[entry] - sum);
        }
    }
}

// The softmax among each node's edges or, given the gradient `g` for its result `x`, that for its input. A lane
// keeps to one of LANES >= WIDTH columns.
template <int WIDTH, int LANES>
DEVICE void edge_softmax(Real* __restrict__ out, const Real* __restrict__ x, const Real* __restrict__ g,
                         const Id* __restrict__ offsets, Size nodes) {
    Team<32> team;
    constexpr int STEP = 32 / LANES * WIDTH;
    int column = team.lane % LANES;
    for (Size node = team.number; node < nodes; node += team.count) {
        Size first = (Size(offsets[node]) + team.lane / LANES) * WIDTH + column;
        Size end = column < WIDTH ? Size(offsets[node + 1]) * WIDTH : 0;
        Real largest = Max::start(), sum = 0;
        if (!g) {
            for (Size entry = first; entry < end; entry += STEP) largest = Max::of(largest, x[entry]);
            largest = team.all<Max, LANES>(largest);
        }
        for (Size entry = first; entry < end; entry += STEP) sum += g ? x[entry] * g[entry] : exp(x[entry] - largest);
        sum = team.all<Sum, LANES>(sum);
        for (Size entry = first; entry < end; entry += STEP) {
            out[entry] = g ? x[entry] * (g[entry] - sum) : exp(x[entry] - largest) / sum;
        }
    }
}
