// A row of a message, held in the registers of a team. Generated message kernels are written in its terms.

// A thread's place in its team, and the first column of the team's tile.
struct Seat {
    int lane, first_column;
};

// The team's lanes are shared out among HEADS runs of columns, so that spreading a head's number or summing a
// head's columns stays among neighbours. All the lanes of a head with one column hold that column.
template <int WIDTH_, int HEADS_, int TEAM, int LANES_, int VECTOR, int TILE> struct Row {
    static constexpr int WIDTH = WIDTH_, HEADS = HEADS_, LANES = LANES_, CHANNELS = WIDTH / HEADS;
    static constexpr int COUNT = ((CHANNELS < TILE ? CHANNELS : TILE) + LANES * VECTOR - 1) / (LANES * VECTOR) * VECTOR;

    struct alignas(VECTOR * sizeof(Real)) Vector {
        Real entry[VECTOR];
    };

    Real entry[COUNT];

    static DEVICE int channel(Seat seat, int i) {
        return CHANNELS == 1 ? 0 : seat.first_column + (i / VECTOR * LANES + seat.lane % LANES) * VECTOR + i % VECTOR;
    }
    static DEVICE int column(Seat seat, int i) { return seat.lane / LANES * CHANNELS + channel(seat, i); }
    static DEVICE bool has(Seat seat, int i) { return seat.lane / LANES < HEADS && channel(seat, i) < CHANNELS; }
    // Exactly one thread owns each column.
    static DEVICE bool owns(Seat seat, int i) {
        return has(seat, i) && (CHANNELS > 1 || (seat.lane % LANES == 0 && seat.first_column == 0));
    }

    static DEVICE Row full(Real value) {
        Row row;
#pragma unroll
        for (int i = 0; i < COUNT; ++i) row.entry[i] = value;
        return row;
    }

    static DEVICE Row load(Seat seat, const Real* rows, Size index) {
        Row row;
#pragma unroll
        for (int i = 0; i < COUNT; i += VECTOR) {
            Vector vector = {};
            if (has(seat, i)) vector = *reinterpret_cast<const Vector*>(rows + index * WIDTH + column(seat, i));
#pragma unroll
            for (int j = 0; j < VECTOR; ++j) row.entry[i + j] = vector.entry[j];
        }
        return row;
    }

    template <bool ADDS = false> DEVICE void store(Seat seat, Real* rows, Size index) const {
#pragma unroll
        for (int i = 0; i < COUNT; i += VECTOR) {
            if (!owns(seat, i)) continue;
            Vector vector = {}, *to = reinterpret_cast<Vector*>(rows + index * WIDTH + column(seat, i));
            if (ADDS) vector = *to;
#pragma unroll
            for (int j = 0; j < VECTOR; ++j) vector.entry[j] = ADDS ? vector.entry[j] + entry[i + j] : entry[i + j];
            *to = vector;
        }
    }

    template <class Function> DEVICE Row apply(const Row& other, Real k) const {
        Row row;
#pragma unroll
        for (int i = 0; i < COUNT; ++i) row.entry[i] = Function::of(entry[i], other.entry[i], k);
        return row;
    }

    template <class Combine> DEVICE void absorb(const Row& other) {
#pragma unroll
        for (int i = 0; i < COUNT; ++i) entry[i] = Combine::of(entry[i], other.entry[i]);
    }

    DEVICE Row dropped(Seat seat, const Dropout& dropout, Id edge) const {
        Row row;
#pragma unroll
        for (int i = 0; i < COUNT; ++i) row.entry[i] = entry[i] * dropout.factor(edge, column(seat, i));
        return row;
    }

    // The sum of each head's columns, or of all.
    template <class To> DEVICE To folded(const Team<TEAM>& team, Seat seat) const {
        Real sum = 0;
#pragma unroll
        for (int i = 0; i < COUNT; ++i) sum += owns(seat, i) ? entry[i] : 0;
        return To::full(team.template all<Sum, 1, To::LANES>(sum));
    }

    // Shows the row to the whole team, for what can't be done among neighbours.
    DEVICE void share(const Team<TEAM>& team, Seat seat, Real* shared) const {
        __syncwarp(team.mask);
#pragma unroll
        for (int i = 0; i < COUNT; ++i) {
            if (owns(seat, i)) shared[column(seat, i)] = entry[i];
        }
        __syncwarp(team.mask);
    }

    // A shared row of FROM columns, spread or folded to this width.
    template <int FROM> static DEVICE Row resized(Seat seat, const Real* shared) {
        Row row = full(0);
#pragma unroll
        for (int i = 0; i < COUNT; ++i) {
            if (!has(seat, i)) continue;
            if constexpr (FROM < WIDTH) row.entry[i] = shared[column(seat, i) / (WIDTH / FROM)];
            else for (int j = 0; j < FROM / WIDTH; ++j) row.entry[i] += shared[column(seat, i) * (FROM / WIDTH) + j];
        }
        return row;
    }

    // A shared row of FROM columns times a matrix.
    template <int FROM, bool TRANSPOSED> static DEVICE Row product(Seat seat, const Real* shared, const Real* matrix) {
        Row row = full(0);
#pragma unroll 4
        for (int from = 0; from < FROM; ++from) {
#pragma unroll
            for (int i = 0; i < COUNT; ++i) {
                int at = TRANSPOSED ? column(seat, i) * FROM + from : from * WIDTH + column(seat, i);
                if (has(seat, i)) row.entry[i] = fma(shared[from], matrix[at], row.entry[i]);
            }
        }
        return row;
    }
};

// Reduces the pieces of each hub's row, in their order.
template <class Combine, int WIDTH>
DEVICE void join(Real* __restrict__ out, const Real* __restrict__ pieces, const Id* hubs, const Id* starts, Size count) {
    for (Size entry = thread_number(); entry < count * WIDTH; entry += thread_count()) {
        Size hub = entry / WIDTH, column = entry % WIDTH, end = starts[hub + 1];
        Real result = Combine::start();
#pragma unroll 8
        for (Size piece = starts[hub]; piece < end; ++piece) result = Combine::of(result, pieces[piece * WIDTH + column]);
        out[Size(hubs[hub]) * WIDTH + column] = result;
    }
}
