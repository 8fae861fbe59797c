// The calls of cuBLAS that hyphal makes, by their definitions: matrices lie column by column.

#include <algorithm>
#include <bit>
#include <cstdint>

#include "card.h"

namespace {

constexpr int SUCCESS = 0, INVALID_VALUE = 7, NOT_SUPPORTED = 15;
constexpr int REAL_32 = 0, REAL_64 = 1, COMPUTE_32 = 68, COMPUTE_64 = 70, COMPUTE_BF16 = 75, COMPUTE_TF32 = 77;

struct Matrix {
    const void* start;
    int stride, is_transposed;
    long long step;

    int least_stride(int rows, int columns) const { return std::max(1, is_transposed ? columns : rows); }

    template <class T> T& at(long long matrix, long long row, long long column) const {
        if (is_transposed) std::swap(row, column);
        return static_cast<T*>(const_cast<void*>(start))[matrix * step + column * stride + row];
    }

    template <class T> void check(int count, int rows, int columns) const {
        check_range(Address(start), Address(&at<T>(count - 1, rows - 1, columns - 1) + 1) - Address(start));
    }
};

double rounded(double x, int) { return x; }

float rounded(float x, int arithmetic) {
    const uint32_t dropped = arithmetic == COMPUTE_BF16 ? 1 << 16 : arithmetic == COMPUTE_TF32 ? 1 << 13 : 1;
    return x != x ? x : std::bit_cast<float>((std::bit_cast<uint32_t>(x) + dropped / 2) & -dropped);
}

template <class T>
void multiply(Matrix a, Matrix b, Matrix c, int count, int m, int n, int k, T alpha, T beta, int arithmetic) {
    enqueue([=] {
        a.check<T>(count, m, k), b.check<T>(count, k, n), c.check<T>(count, m, n);
        for (long long entry = 0; entry < 1ll * count * m * n; ++entry) {
            const long long matrix = entry / m / n, column = entry / m % n, row = entry % m;
            T sum = 0, &out = c.at<T>(matrix, row, column);
            for (int along = 0; along < k; ++along) {
                sum += rounded(a.at<T>(matrix, row, along), arithmetic) * rounded(b.at<T>(matrix, along, column), arithmetic);
            }
            out = beta == 0 ? alpha * sum : alpha * sum + beta * out;
        }
    });
}

}  // namespace

extern "C" {

int cublasCreate_v2(void** handle) { return *handle = handle, SUCCESS; }
int cublasSetStream_v2(void*, void*) { return SUCCESS; }
int cublasSetWorkspace_v2(void*, void*, size_t) { return SUCCESS; }
int cublasGetProperty(int, int* major) { return *major = 12, SUCCESS; }
int cublasGetVersion_v2(void*, int* version) { return *version = 120000, SUCCESS; }

int cublasGemmStridedBatchedEx(void*, int a_way, int b_way, int m, int n, int k, const void* alpha, const void* a_start,
                               int type, int a_stride, long long a_step, const void* b_start, int b_type, int b_stride,
                               long long b_step, const void* beta, void* c_start, int c_type, int c_stride,
                               long long c_step, int count, int arithmetic, int) {
    const Matrix a{a_start, a_stride, a_way, a_step}, b{b_start, b_stride, b_way, b_step}, c{c_start, c_stride, 0, c_step};
    if (std::min({m, n, k, count}) < 1 || a_stride < a.least_stride(m, k) || b_stride < b.least_stride(k, n) || c_stride < m) {
        return INVALID_VALUE;
    }
    const bool is_single = arithmetic == COMPUTE_32 || arithmetic == COMPUTE_TF32 || arithmetic == COMPUTE_BF16;
    if (b_type != type || c_type != type || !(type == REAL_32 ? is_single : type == REAL_64 && arithmetic == COMPUTE_64)) {
        return NOT_SUPPORTED;
    }
    if (is_single) multiply(a, b, c, count, m, n, k, *(const float*)alpha, *(const float*)beta, arithmetic);
    else multiply(a, b, c, count, m, n, k, *(const double*)alpha, *(const double*)beta, arithmetic);
    return SUCCESS;
}

int cublasGemmEx(void* handle, int a_way, int b_way, int m, int n, int k, const void* alpha, const void* a, int a_type,
                 int a_stride, const void* b, int b_type, int b_stride, const void* beta, void* c, int c_type, int c_stride,
                 int arithmetic, int algorithm) {
    return cublasGemmStridedBatchedEx(handle, a_way, b_way, m, n, k, alpha, a, a_type, a_stride, 0, b, b_type, b_stride, 0,
                                      beta, c, c_type, c_stride, 0, 1, arithmetic, algorithm);
}
}
