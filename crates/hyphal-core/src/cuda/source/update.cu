// The norm of the gradients, and the optimiser's step.

DEVICE void squares(double* partials, const Real* x, Size count) {
    double sum = 0;
#pragma unroll 4
    for (Size entry = thread_number(); entry < count; entry += thread_count()) sum += double(x[entry]) * x[entry];
    sum = over_block<Sum, 1>(sum);
    if (threadIdx.x == 0) partials[blockIdx.x] = sum;
}

// The factor that brings the norm within the limit. A norm that is not finite raises the fault flag.
DEVICE void clip(double* out, Id* fault, const double* partials, Size count, const double* factor, const Size* limit_bits) {
    double sum = 0, limit = as_double(*limit_bits), before = factor ? *factor : 1;
    for (Size entry = threadIdx.x; entry < count; entry += THREADS) sum += partials[entry];
    double norm = sqrt(over_block<Sum, 1>(sum)) * before;
    if (threadIdx.x > 0) return;
    if (!(norm < double(infinity()))) *fault = 1;
    *out = norm > limit ? before * limit / norm : before;
}

// Tiny numbers are flushed as on the CPU, so that the two train alike.
DEVICE Real flushed(Real x, double below) { return fabs(x) < Real(below) ? 0 : x; }

// With `rows`, the gradient has only those. Nothing changes while the fault flag is up.
template <bool ADAM>
DEVICE void update(Real* __restrict__ values, Real* __restrict__ first, Real* __restrict__ second, const Real* __restrict__ gradient,
                   const Id* rows, const double* factor, const Id* fault, Size count, Size width, Real rate, Real decay, Real kept,
                   Real second_correction, Real beta1, Real rest1, Real beta2, Real rest2, Real epsilon) {
    if (*fault) return;
    Real scale = factor ? Real(*factor) : 1;
    for (Size entry = thread_number(); entry < count; entry += thread_count()) {
        Size at = rows ? rows[entry / width] * width + entry % width : entry;
        Real slope = gradient[entry] * scale + values[at] * decay;
        Real direction = first[at] = flushed(first[at] * beta1 + slope * rest1, 1e-30);
        if (ADAM) {
            slope = flushed(slope, 1e-15);
            second[at] = flushed(second[at] * beta2 + slope * slope * rest2, 1e-35);
            direction /= sqrt(second[at]) * second_correction + epsilon;
        }
        values[at] = flushed(values[at] * kept - rate * direction, 1e-20);
    }
}
