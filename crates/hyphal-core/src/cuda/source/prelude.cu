// What every kernel starts with. `Real` is defined before it.
//
// Nothing here adds floats atomically: how work is cut depends on sizes alone, and sums have a fixed order.

#define DEVICE __device__ __forceinline__

typedef unsigned int Id;
typedef unsigned long long Size;

constexpr int THREADS = 256;
constexpr Id NONE = 0xffffffffu;

DEVICE Size thread_number() { return Size(blockIdx.x) * THREADS + threadIdx.x; }
DEVICE Size thread_count() { return Size(gridDim.x) * THREADS; }
DEVICE double as_double(Size bits) { return __longlong_as_double((long long)bits); }
DEVICE Real infinity() { return Real(as_double(0x7ff0000000000000ull)); }

// An address from the table of arguments. Told that it is global, the compiler uses the faster loads.
struct Pointer {
    Size address;

    template <class T> DEVICE operator T*() const {
        T* pointer = reinterpret_cast<T*>(address);
        __builtin_assume(__isGlobal(pointer));
        return pointer;
    }
};

// Reductions. Min and Max give NaN if either operand is.
struct Sum {
    static DEVICE Real start() { return 0; }
    template <class T> static DEVICE T of(T a, T b) { return a + b; }
};
struct Product {
    static DEVICE Real start() { return 1; }
    static DEVICE Real of(Real a, Real b) { return a * b; }
};
struct Max {
    static DEVICE Real start() { return -infinity(); }
    static DEVICE Real of(Real a, Real b) { return a < b || b != b ? b : a; }
};
struct Min {
    static DEVICE Real start() { return infinity(); }
    static DEVICE Real of(Real a, Real b) { return b < a || b != b ? b : a; }
};

// SIZE neighbouring threads of a warp that work on one row together.
template <int SIZE> struct Team {
    int lane;
    Id mask;
    Size number, count;

    DEVICE Team()
        : lane(threadIdx.x % SIZE), mask(NONE >> (32 - SIZE) << (threadIdx.x % 32 / SIZE * SIZE)),
          number(thread_number() / SIZE), count(thread_count() / SIZE) {}

    // Reduces over the lanes whose numbers differ only in the bits from LOW to below HIGH. All get the result.
    template <class Combine, int LOW = 1, int HIGH = SIZE> DEVICE Real all(Real value) const {
#pragma unroll
        for (int bit = LOW; bit < HIGH; bit *= 2) value = Combine::of(value, __shfl_xor_sync(mask, value, bit));
        return value;
    }
};

// Reduces over the threads of a block whose numbers are equal modulo X. All of the block's threads must call it.
template <class Combine, int X, class T> DEVICE T over_block(T value) {
    __shared__ T cells[THREADS];
    __syncthreads();
    cells[threadIdx.x] = value;
    for (int half = THREADS / 2; half >= X; half /= 2) {
        __syncthreads();
        if (int(threadIdx.x) < half) cells[threadIdx.x] = Combine::of(cells[threadIdx.x], cells[threadIdx.x + half]);
    }
    __syncthreads();
    return cells[threadIdx.x % X];
}

// A block takes X columns of a matrix, and its share of the rows: one of `gridDim.x / tiles` splits.
template <int X> struct Columns {
    Size column, split, first_row, row_step;

    DEVICE explicit Columns(Size tiles)
        : column(Size(blockIdx.x % Id(tiles)) * X + threadIdx.x % X), split(blockIdx.x / Id(tiles)),
          first_row(split * (THREADS / X) + threadIdx.x / X), row_step(Size(gridDim.x / Id(tiles)) * (THREADS / X)) {}

    // Whether this thread writes its column's result.
    DEVICE bool leads(Size width) const { return threadIdx.x < X && column < width; }
};

// The same bits as the CPU's.
struct Dropout {
    Size key;
    Id threshold;
    Real scale;

    DEVICE explicit Dropout(const Size* words)
        : key(words ? words[0] : 0), threshold(words ? Id(words[1]) : 0), scale(words ? Real(as_double(words[2])) : 1) {}

    static DEVICE Id mix(Id bits) {
        bits = (bits ^ (bits >> 16)) * 0x7feb352du;
        bits = (bits ^ (bits >> 15)) * 0x846ca68bu;
        return bits ^ (bits >> 16);
    }

    DEVICE Real factor(Id row, Id column) const {
        Id row_key = mix(row + Id(key)) ^ Id(key >> 32);
        return mix(row_key + column * 0x9e3779b9u) < threshold ? Real(0) : scale;
    }
};
