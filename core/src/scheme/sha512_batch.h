// SHA-512 of a message for each request: in lanes where they pay, else one by one.
#pragma once

#include <new>

#include "scheme/context.h"

namespace ecsm {

class Sha512Batch {
 public:
  // NOLINTNEXTLINE(*-member-init): only the jobs in use are initialized.
  explicit Sha512Batch(const Context& context) : lanes_(context.hashes()) {}

  // Up to kMaxProducts times. The parts must last until Finish, which writes 64 bytes to job.out.
  void Add(const HashJob& job) { new (&jobs_[size_++]) HashJob(job); }
  // Leaves the batch empty.
  void Finish();

 private:
  const HashFunctions* lanes_;
  size_t size_ = 0;
  union {
    HashJob jobs_[kMaxProducts];
  };
};

}  // namespace ecsm
