// Runs a block's threads as fibres. Each goes on until it must wait for others, so a missing barrier gives
// wrong numbers, and one that not all threads reach is reported.

#include <setjmp.h>
#include <ucontext.h>

#include "card.h"

Index threadIdx, blockIdx, gridDim;

namespace {

struct Barrier {
    int arrived = 0;
    unsigned long turn = 0;
};

struct Thread {
    jmp_buf place;
    bool is_done;
    const Barrier* awaited;
    unsigned long awaited_turn;
    double offered;
};

Thread threads[THREADS];
// A team's barrier goes by its first thread.
Barrier block_barrier, team_barriers[THREADS];
jmp_buf scheduler;
Kernel kernel;
Address arguments;

void step_aside() {
    if (!_setjmp(threads[threadIdx.x].place)) _longjmp(scheduler, 1);
}

__attribute__((noinline)) void resume(unsigned thread) {
    threadIdx.x = thread;
    if (!_setjmp(scheduler)) _longjmp(threads[thread].place, 1);
}

void live() {
    for (;;) {
        step_aside();
        kernel(reinterpret_cast<const Address*>(arguments));
        threads[threadIdx.x].is_done = true;
    }
}

__attribute__((noinline)) void start(unsigned thread) {
    constexpr size_t STACK = 256 << 10;
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = {new char[STACK], 0, STACK};
    makecontext(&context, live, 0);
    threadIdx.x = thread;
    if (!_setjmp(scheduler)) setcontext(&context);
}

void meet(Barrier& barrier, int count) {
    if (++barrier.arrived == count) {
        barrier = {0, barrier.turn + 1};
        return;
    }
    threads[threadIdx.x].awaited = &barrier;
    threads[threadIdx.x].awaited_turn = barrier.turn;
    step_aside();
}

void run_block(const std::string& name) {
    for (Thread& thread : threads) thread.is_done = false, thread.awaited = nullptr;
    for (int left = THREADS; left > 0;) {
        bool moved = false;
        for (unsigned number = 0; number < THREADS; ++number) {
            Thread& thread = threads[number];
            if (thread.is_done || (thread.awaited && thread.awaited->turn == thread.awaited_turn)) continue;
            resume(number);
            moved = true, left -= thread.is_done;
        }
        if (!moved) fail("threads of " + name + " wait for others that never come");
    }
}

}  // namespace

void __syncthreads() { meet(block_barrier, THREADS); }

void __syncwarp(unsigned mask) {
    if (!(mask >> threadIdx.x % 32 & 1)) fail("a thread is not in its own mask");
    meet(team_barriers[threadIdx.x / 32 * 32 + __builtin_ctz(mask)], __builtin_popcount(mask));
}

double exchange(unsigned mask, double value, int bits) {
    if (!(mask >> (threadIdx.x % 32 ^ bits) & 1)) fail("a shuffle reads a lane outside its mask");
    threads[threadIdx.x].offered = value;
    __syncwarp(mask);
    value = threads[threadIdx.x ^ bits].offered;
    __syncwarp(mask);
    return value;
}

void run_grid(Kernel function, const std::string& name, Index grid, Address table) {
    static bool has_started = false;
    for (unsigned thread = 0; thread < THREADS && !has_started; ++thread) start(thread);
    has_started = true;
    kernel = function, arguments = table, gridDim = grid;
    // Backwards, since nothing may depend on the order.
    for (blockIdx.y = grid.y; blockIdx.y-- > 0;) {
        for (blockIdx.x = grid.x; blockIdx.x-- > 0;) run_block(name);
    }
}
