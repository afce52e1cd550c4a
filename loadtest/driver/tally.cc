// Counts answers and works out percentiles.
#include "tally.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace ecsm::load {
namespace {

const v1::Execution& ExecutionOf(const v1::Result& result) {
  if (result.has_sign()) return result.sign().execution();
  if (result.has_verify()) return result.verify().execution();
  return result.has_ecdh() ? result.ecdh().execution() : result.generate_key().execution();
}

// By nearest rank. Null if there are no samples.
nlohmann::ordered_json Percentiles(std::vector<float>& samples) {
  if (samples.empty()) return nullptr;
  std::ranges::sort(samples);
  const auto at = [&](double share) {
    const auto rank = static_cast<size_t>(std::ceil(share * static_cast<double>(samples.size())));
    return std::round(samples[rank - 1] * 10.0) / 10;
  };
  return {{"p50", at(0.5)}, {"p90", at(0.9)}, {"p99", at(0.99)}, {"max", at(1)}};
}

}  // namespace

void Tally::Answered(Clock::time_point intended, size_t first_case,
                     std::span<const v1::Result* const> results) {
  const Clock::time_point now = Clock::now();
  const v1::Execution* last = nullptr;
  uint32_t slowest = 0;
  for (size_t i = 0; i < results.size(); ++i) {
    const v1::Result& result = *results[i];
    if (result.has_error()) {
      Failed(result.error().code(), result.error().message(), 1);
      continue;
    }
    last = &ExecutionOf(result);
    slowest = std::max(slowest, last->queue_micros() + last->compute_micros());
    ++succeeded_;
    if (sample_.size() < kSampleSize) {
      sample_.emplace_back(first_case + i, result);
    } else if (const uint64_t slot = random_() % succeeded_; slot < kSampleSize) {
      sample_[slot] = {first_case + i, result};
    }
    if (!window_.Holds(now)) continue;
    ++succeeded_in_window_;
    if (v1::Strategy_IsValid(last->strategy())) ++strategies_[last->strategy()];
  }
  if (last == nullptr || !window_.Holds(intended)) return;
  latency_micros_.push_back(std::chrono::duration<float, std::micro>(now - intended).count());
  queue_micros_.push_back(static_cast<float>(last->queue_micros()));
  compute_micros_.push_back(static_cast<float>(last->compute_micros()));
  server_micros_.push_back(static_cast<float>(slowest));
}

void Tally::Failed(int code, const std::string& message, uint64_t operations) {
  failed_ += operations;
  errors_.try_emplace(code, 0, message).first->second.first += operations;
}

nlohmann::ordered_json Tally::Summarize(uint64_t operations_sent) {
  nlohmann::ordered_json strategies = nlohmann::ordered_json::object();
  for (size_t i = 1; i < strategies_.size(); ++i) {
    if (strategies_[i] > 0) strategies[Name(static_cast<Strategy>(i))] = strategies_[i];
  }
  nlohmann::ordered_json errors = nlohmann::ordered_json::object();
  for (const auto& [code, error] : errors_) {
    errors[absl::StatusCodeToString(static_cast<absl::StatusCode>(code))] = {
        {"operations", error.first}, {"message", error.second}};
  }
  const auto wrong = std::ranges::count_if(
      sample_, [&](const auto& answer) { return !workload_.IsRight(answer.first, answer.second); });
  const double seconds = std::chrono::duration<double>(window_.end - window_.begin).count();
  return {{"rate", std::round(static_cast<double>(succeeded_in_window_) / seconds)},
          {"latency_micros", Percentiles(latency_micros_)},
          {"queue_micros", Percentiles(queue_micros_)},
          {"compute_micros", Percentiles(compute_micros_)},
          {"server_micros", Percentiles(server_micros_)},
          {"strategies", strategies},
          {"sent", operations_sent},
          {"succeeded", succeeded_},
          {"errors", errors},
          {"unanswered", operations_sent - succeeded_ - failed_},
          {"checked", sample_.size()},
          {"wrong", wrong}};
}

}  // namespace ecsm::load
