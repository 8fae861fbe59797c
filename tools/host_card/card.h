// What the parts of the stand-in share.
#pragma once

#include <functional>
#include <string>

#include "shim.h"

typedef unsigned long long Address;
typedef void (*Kernel)(const Address* arguments);

constexpr int THREADS = 256;

// Ends the process, for what a card would answer with an error, a hang or rubbish.
[[noreturn]] void fail(const std::string& cause);

// Adds work to the stream, or to the graph that is being captured.
void enqueue(std::function<void()> work);

// Fails unless the bytes lie in one allocation.
void check_range(Address start, size_t bytes);

void run_grid(Kernel kernel, const std::string& name, Index grid, Address arguments);
