// Kernels that compute or move one entry at a time.

// `axes` holds, innermost first, each axis's size and its strides in `out`, `a` and `b`. Absent operands are
// zeros. `out` may be `a`.
template <class Function, int RANK, class Index, class Out>
DEVICE void map(Out* out, const Real* a, const Real* b, Size count, const Size* axes, Real k) {
    constexpr int IN_FLIGHT = 4;
    Index sizes[RANK], strides[RANK][3];
#pragma unroll
    for (int axis = 0; axis < RANK; ++axis) {
        sizes[axis] = Index(axes[4 * axis]);
#pragma unroll
        for (int side = 0; side < 3; ++side) strides[axis][side] = Index(axes[4 * axis + 1 + side]);
    }
    for (Size first = thread_number(); first < count; first += IN_FLIGHT * thread_count()) {
        Index to[IN_FLIGHT];
        Real left[IN_FLIGHT], right[IN_FLIGHT];
#pragma unroll
        for (int turn = 0; turn < IN_FLIGHT; ++turn) {
            Size entry = first + turn * thread_count();
            Index rest = Index(entry), at[3] = {0, 0, 0};
#pragma unroll
            for (int axis = 0; axis < RANK; ++axis) {
                Index along = axis + 1 < RANK ? rest % sizes[axis] : rest;
                if (axis + 1 < RANK) rest /= sizes[axis];
#pragma unroll
                for (int side = 0; side < 3; ++side) at[side] += along * strides[axis][side];
            }
            to[turn] = at[0];
            left[turn] = a && entry < count ? a[at[1]] : 0;
            right[turn] = b && entry < count ? b[at[2]] : 0;
        }
#pragma unroll
        for (int turn = 0; turn < IN_FLIGHT; ++turn) {
            if (first + turn * thread_count() < count) out[to[turn]] = Out(Function::of(left[turn], right[turn], k));
        }
    }
}

// Copies the rows that `index` names in `x` or, if it PUTS, in `out`.
template <int WIDTH, bool PUTS>
DEVICE void move_rows(Real* __restrict__ out, const Real* __restrict__ x, const Id* __restrict__ index, Size rows) {
    for (Size entry = thread_number(); entry < rows * WIDTH; entry += thread_count()) {
        Size named = Size(index[entry / WIDTH]) * WIDTH + entry % WIDTH;
        out[PUTS ? named : entry] = x[PUTS ? entry : named];
    }
}

// Writes a sparse matrix's entries into a dense one of this width or, without a width, applies dropout to them.
template <int TEAM>
DEVICE void sparse_entries(Real* __restrict__ out, const Real* __restrict__ values, const Id* __restrict__ starts,
                           const Id* __restrict__ rows, const Id* __restrict__ columns, Size pieces, Size width,
                           const Size* dropout_words) {
    Team<TEAM> team;
    Dropout dropout(dropout_words);
    for (Size piece = team.number; piece < pieces; piece += team.count) {
        Id row = rows ? rows[piece] : Id(piece);
        for (Size entry = Size(starts[piece]) + team.lane; entry < starts[piece + 1]; entry += TEAM) {
            if (dropout_words) out[entry] = values[entry] * dropout.factor(row, columns[entry]);
            else out[row * width + columns[entry]] = values[entry];
        }
    }
}

DEVICE void zero_tails(Real* first, Size first_count, Real* second, Size second_count) {
    for (Size entry = thread_number(); entry < first_count; entry += thread_count()) first[entry] = 0;
    for (Size entry = thread_number(); entry < second_count; entry += thread_count()) second[entry] = 0;
}

// Moves what came from the host with a batch of launches to its place.
DEVICE void receive(Id* __restrict__ out, const Id* __restrict__ from, Size count) {
    for (Size entry = thread_number(); entry < count; entry += thread_count()) out[entry] = from[entry];
}
