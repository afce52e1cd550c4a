// Early returns for absl::Status and absl::StatusOr.
#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define ECSM_RETURN_IF_ERROR(expression)                                    \
  do {                                                                      \
    if (absl::Status failure = (expression); !failure.ok()) return failure; \
  } while (false)

#define ECSM_PASTE_EXPANDED(a, b) a##b
#define ECSM_PASTE(a, b) ECSM_PASTE_EXPANDED(a, b)

#define ECSM_ASSIGN_OR_RETURN(target, expression)                                         \
  auto ECSM_PASTE(result_, __LINE__) = (expression);                                      \
  if (!ECSM_PASTE(result_, __LINE__).ok()) return ECSM_PASTE(result_, __LINE__).status(); \
  target = *std::move(ECSM_PASTE(result_, __LINE__))
