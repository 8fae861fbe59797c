// Bias, normalisation, activation, dropout and residual in one pass. A thread keeps to one column.

constexpr double NORM_EPSILON = 1e-5;

enum Normalization { UNNORMALIZED, BATCH, FIXED, LAYER };

// Sums taken around a rough mean lose nothing to cancellation, so one pass will do.
DEVICE Real rough_mean(const Real* x, Size rows, Size width, Size column) {
    constexpr int SAMPLES = 16;
    Real sum = 0;
#pragma unroll
    for (int sample = 0; sample < SAMPLES; ++sample) sum += x[sample * rows / SAMPLES * width + column] / SAMPLES;
    return sum;
}

// Leaves COUNT rows of sums for each split.
template <int X, int COUNT> DEVICE void leave(Real* partials, const Columns<X>& at, Size width, const Real (&sums)[COUNT]) {
#pragma unroll
    for (int which = 0; which < COUNT; ++which) {
        Real sum = over_block<Sum, X>(sums[which]);
        if (at.leads(width)) partials[(at.split * COUNT + which) * width + at.column] = sum;
    }
}

template <int X, int COUNT>
DEVICE void collect(Real (&sums)[COUNT], const Real* partials, const Columns<X>& at, Size splits, Size width) {
#pragma unroll
    for (int which = 0; which < COUNT; ++which) {
        Real sum = 0;
        for (Size split = at.first_row; split < splits && at.column < width; split += at.row_step) {
            sum += partials[(split * COUNT + which) * width + at.column];
        }
        sums[which] = over_block<Sum, X>(sum);
    }
}

template <int X> DEVICE void moment_sums(Real* __restrict__ partials, const Real* __restrict__ x, Size rows, Size width, Size tiles) {
    Columns<X> at(tiles);
    Real sums[2] = {0, 0};
    if (at.column < width) {
        Real rough = rough_mean(x, rows, width, at.column);
#pragma unroll 4
        for (Size row = at.first_row; row < rows; row += at.row_step) {
            Real offset = x[row * width + at.column] - rough;
            sums[0] += offset, sums[1] += offset * offset;
        }
    }
    leave(partials, at, width, sums);
}

// Each column's mean and biased variance, and the running ones with these blended in.
template <int X>
DEVICE void batch_moments(Real* moments, Real* new_mean, Real* new_variance, const Real* partials, const Real* x, const Real* bias,
                          const Real* old_mean, const Real* old_variance, Real momentum, Size splits, Size rows, Size width, Size tiles) {
    Columns<X> at(tiles);
    Real sums[2];
    collect(sums, partials, at, splits, width);
    if (!at.leads(width)) return;
    Size column = at.column;
    Real offset = sums[0] / rows, mean = rough_mean(x, rows, width, column) + offset;
    Real variance = fabs(sums[1] / rows - offset * offset);
    moments[column] = mean, moments[width + column] = variance;
    new_mean[column] = (1 - momentum) * old_mean[column] + momentum * (bias ? mean + bias[column] : mean);
    new_variance[column] = (1 - momentum) * old_variance[column] + momentum * variance * rows / (rows - 1);
}

// What a chain does to a column before its activation: `(x + offset) * scale + shift`.
template <Normalization NORM> struct Affine {
    Real offset, scale, shift, inverse_deviation;

    DEVICE Affine(const Real* biases, const Real* scales, const Real* shifts, const Real* moments, Size width, Size column) {
        constexpr bool BY_COLUMN = NORM == BATCH || NORM == FIXED;
        // The batch's own mean would take the bias out again.
        offset = (biases && NORM != BATCH ? biases[column] : 0) - (BY_COLUMN ? moments[column] : 0);
        inverse_deviation = BY_COLUMN ? 1 / sqrt(moments[width + column] + Real(NORM_EPSILON)) : 1;
        scale = (scales ? scales[column] : 1) * inverse_deviation;
        shift = shifts ? shifts[column] : 0;
    }

    // Under layer normalisation, `moments` has each row's mean and inverse deviation.
    DEVICE Real centered(Real x, const Real* moments, Size row) const {
        return NORM == LAYER ? (x + offset - moments[2 * row]) * moments[2 * row + 1] : x + offset;
    }
};

template <int TEAM> DEVICE void row_moments(Real* moments, const Real* x, const Real* bias, Size rows, Size width) {
    Team<TEAM> team;
    for (Size row = team.number; row < rows; row += team.count) {
        Real sum = 0, squares = 0;
        for (Size column = team.lane; column < width; column += TEAM) sum += x[row * width + column] + (bias ? bias[column] : 0);
        Real mean = team.template all<Sum>(sum) / width;
        for (Size column = team.lane; column < width; column += TEAM) {
            Real offset = x[row * width + column] + (bias ? bias[column] : 0) - mean;
            squares += offset * offset;
        }
        Real variance = team.template all<Sum>(squares) / width;
        if (team.lane == 0) moments[2 * row] = mean, moments[2 * row + 1] = 1 / sqrt(variance + Real(NORM_EPSILON));
    }
}

#define OPERANDS                                                                                                       \
    const Real *__restrict__ x, const Real *bias, const Real *scale, const Real *shift, const Real *__restrict__ moments, \
        const Size *dropout_words, Real k, Size rows, Size width

template <Normalization NORM, class Activation, int X>
DEVICE void chain(OPERANDS, Real* __restrict__ out, const Real* __restrict__ residual, Size tiles) {
    Columns<X> at(tiles);
    if (at.column >= width) return;
    Affine<NORM> affine(bias, scale, shift, moments, width, at.column);
    Dropout dropout(dropout_words);
#pragma unroll 4
    for (Size row = at.first_row; row < rows; row += at.row_step) {
        Size entry = row * width + at.column;
        Real value = Activation::value(affine.centered(x[entry], moments, row) * affine.scale + affine.shift, k);
        if (dropout_words) value *= dropout.factor(Id(row), Id(at.column));
        out[entry] = residual ? value + residual[entry] : value;
    }
}

// Under layer normalisation: the means, over each row, that its own moments take out of its gradient.
template <Normalization NORM, class Activation, int TEAM> DEVICE void row_corrections(OPERANDS, Real* corrections, const Real* gradient) {
    Team<TEAM> team;
    Dropout dropout(dropout_words);
    for (Size row = team.number; row < rows; row += team.count) {
        Real sum = 0, weighted = 0;
        for (Size column = team.lane; column < width; column += TEAM) {
            Affine<NORM> affine(bias, scale, shift, moments, width, column);
            Real centered = affine.centered(x[row * width + column], moments, row);
            Real incoming = gradient[row * width + column] * dropout.factor(Id(row), Id(column));
            Real scaled = Activation::slope(centered * affine.scale + affine.shift, incoming, k) * affine.scale;
            sum += scaled, weighted += scaled * centered;
        }
        sum = team.template all<Sum>(sum), weighted = team.template all<Sum>(weighted);
        if (team.lane == 0) corrections[2 * row] = sum / width, corrections[2 * row + 1] = weighted / width;
    }
}

// Writes the input's gradient, or the sums for the other operands' gradients, or both. `corrections` are by row
// under layer normalisation, and by column under batch normalisation.
template <Normalization NORM, class Activation, int X>
DEVICE void chain_gradient(OPERANDS, Real* __restrict__ out, Real* __restrict__ partials, const Real* __restrict__ gradient,
                           const Real* __restrict__ corrections, Size tiles) {
    Columns<X> at(tiles);
    Real sums[3] = {0, 0, 0};
    if (at.column < width) {
        Affine<NORM> affine(bias, scale, shift, moments, width, at.column);
        Dropout dropout(dropout_words);
#pragma unroll 4
        for (Size row = at.first_row; row < rows; row += at.row_step) {
            Size entry = row * width + at.column, corrected = NORM == LAYER ? row : at.column;
            Real centered = affine.centered(x[entry], moments, row), incoming = gradient[entry];
            if (dropout_words) incoming *= dropout.factor(Id(row), Id(at.column));
            Real inner = Activation::slope(centered * affine.scale + affine.shift, incoming, k), value = inner * affine.scale;
            if (corrections) value -= corrections[2 * corrected] + centered * corrections[2 * corrected + 1];
            if (NORM == LAYER) value *= moments[2 * row + 1];
            if (out) out[entry] = value;
            sums[0] += inner, sums[1] += inner * centered, sums[2] += value;
        }
    }
    if (partials) leave(partials, at, width, sums);
}

template <Normalization NORM, class Activation, int X>
DEVICE void chain_totals(OPERANDS, Real* for_bias, Real* for_scale, Real* for_shift, Real* corrections, const Real* partials,
                         Size splits, Size tiles) {
    Columns<X> at(tiles);
    Real sums[3];
    collect(sums, partials, at, splits, width);
    if (!at.leads(width)) return;
    Affine<NORM> affine(bias, scale, shift, moments, width, at.column);
    if (for_shift) for_shift[at.column] = sums[0];
    if (for_scale) for_scale[at.column] = sums[1] * affine.inverse_deviation;
    if (for_bias) for_bias[at.column] = NORM == BATCH ? 0 : sums[2];
    if (corrections) {
        // Every row also moved the batch's mean and variance.
        corrections[2 * at.column] = affine.scale * sums[0] / rows;
        corrections[2 * at.column + 1] = affine.scale * affine.inverse_deviation * affine.inverse_deviation * sums[1] / rows;
    }
}
