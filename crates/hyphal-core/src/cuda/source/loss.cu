// Losses, as means over the entries that have a target. Each block leaves its sum and its weight for `mean`.

DEVICE void leave(double* partials, double sum, double weight) {
    sum = over_block<Sum, 1>(sum);
    weight = over_block<Sum, 1>(weight);
    if (threadIdx.x == 0) partials[2 * blockIdx.x] = sum, partials[2 * blockIdx.x + 1] = weight;
}

DEVICE void mean(Real* loss, double* total, const double* partials, Size count) {
    double sum = 0, weight = 0;
    for (Size block = threadIdx.x; block < count; block += THREADS) sum += partials[2 * block], weight += partials[2 * block + 1];
    sum = over_block<Sum, 1>(sum);
    weight = over_block<Sum, 1>(weight);
    if (threadIdx.x == 0) *loss = weight == 0 ? 0 : Real(sum / weight), *total = weight == 0 ? 1 : weight;
}

template <int TEAM>
DEVICE void cross_entropy(double* partials, const Real* logits, const Id* classes, const Real* weights, Size rows, Size width) {
    Team<TEAM> team;
    double sum = 0, total = 0;
    for (Size row = team.number; row < rows; row += team.count) {
        Id right = classes[row];
        if (right == NONE) continue;
        Exponentials parts(team, logits + row * width, width);
        Real weight = team.lane > 0 ? 0 : weights ? weights[right] : 1;
        if (team.lane == 0) sum += weight * (parts.largest - logits[row * width + right] + log(parts.sum));
        total += weight;
    }
    leave(partials, sum, total);
}

template <int TEAM>
DEVICE void cross_entropy_gradient(Real* __restrict__ out, const Real* __restrict__ logits, const Id* classes, const Real* weights,
                                   const Real* gradient, const double* total, Size rows, Size width) {
    Team<TEAM> team;
    Real share = Real(*gradient / *total);
    for (Size row = team.number; row < rows; row += team.count) {
        Id right = classes[row];
        if (right == NONE) {
            for (Size column = team.lane; column < width; column += TEAM) out[row * width + column] = 0;
            continue;
        }
        Exponentials parts(team, logits + row * width, width);
        Real factor = weights ? share * weights[right] : share;
        for (Size column = team.lane; column < width; column += TEAM) {
            Real chance = exp(logits[row * width + column] - parts.largest) / parts.sum;
            out[row * width + column] = factor * (column == right ? chance - 1 : chance);
        }
    }
}

struct BinaryCrossEntropy {
    static DEVICE Real value(Real x, Real target) { return Softplus::value(x, 0) - x * target; }
    static DEVICE Real slope(Real x, Real target) { return sigmoid(x) - target; }
};
struct Absolute {
    static DEVICE Real value(Real x, Real target) { return fabs(x - target); }
    static DEVICE Real slope(Real x, Real target) { return Abs::slope(x - target, 1, 0); }
};
struct Squared {
    static DEVICE Real value(Real x, Real target) { return (x - target) * (x - target); }
    static DEVICE Real slope(Real x, Real target) { return 2 * (x - target); }
};

template <class Loss> DEVICE void loss(double* partials, const Real* x, const Real* targets, Size count) {
    double sum = 0, total = 0;
    for (Size entry = thread_number(); entry < count; entry += thread_count()) {
        if (targets[entry] == targets[entry]) sum += Loss::value(x[entry], targets[entry]), total += 1;
    }
    leave(partials, sum, total);
}

template <class Loss>
DEVICE void loss_gradient(Real* out, const Real* x, const Real* targets, const Real* gradient, const double* total, Size count) {
    Real share = Real(*gradient / *total);
    for (Size entry = thread_number(); entry < count; entry += thread_count()) {
        out[entry] = targets[entry] == targets[entry] ? share * Loss::slope(x[entry], targets[entry]) : 0;
    }
}
