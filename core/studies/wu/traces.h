// What someone who can tell a doubling from an addition sees of Wu's method, and learns from it.
#pragma once

#include <string>
#include <vector>

#include "partition/execution.h"

namespace ecsm::studies::wu {

// For each of the 2^n ranks, the highest part's first: its operations in order, as D and A.
using Traces = std::vector<std::string>;

// Multiplies on 2^n ranks, and checks the product.
Traces Trace(const StudyCurve& curve, const Problem& problem, int n, PartMethod method);

// Reads a scalar of `bits` bits from the traces alone: a doubling is a bit, and an addition after
// it makes that bit 1.
mpz_class ReadScalar(const Traces& traces, int bits);

// His equations 9 and 13: the additions on the longest path, which also has `bits` doublings. For
// the binary method, a mean over the scalars.
double PredictedAdditions(int bits, int n, PartMethod method);

}  // namespace ecsm::studies::wu
