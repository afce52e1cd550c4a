// How the library reports failure. Bad input is an ordinary result, never an exception.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

namespace ecsm {

// Both texts are constants: they never hold anything that a caller sent.
struct Status {
  enum class Code : uint8_t {
    kOk,
    kInvalidArgument,
    kInternal,  // A self-check failed or there is no randomness. The result was withheld.
  };

  static Status Invalid(std::string_view field, std::string_view cause) {
    return {Code::kInvalidArgument, field, cause};
  }
  static Status Internal(std::string_view cause) { return {Code::kInternal, {}, cause}; }

  bool ok() const { return code == Code::kOk; }

  Code code = Code::kOk;
  std::string_view field;  // The input at fault, such as "scalar", "point" or "digest".
  std::string_view cause;  // Reads on from the field's name: "is not on the curve".
};

// A value, or the reason why there is none.
template <typename T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}  // NOLINT(google-explicit-constructor)
  Result(Status error) : error_(error) {}        // NOLINT(google-explicit-constructor)

  explicit operator bool() const { return value_.has_value(); }
  const Status& error() const { return error_; }

  T& operator*() & { return value_.value(); }
  T&& operator*() && { return std::move(value_).value(); }
  const T& operator*() const& { return value_.value(); }
  T* operator->() { return &value_.value(); }
  const T* operator->() const { return &value_.value(); }

 private:
  std::optional<T> value_;
  Status error_;
};

}  // namespace ecsm
