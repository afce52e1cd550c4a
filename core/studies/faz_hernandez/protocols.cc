#include "faz_hernandez/protocols.h"

namespace ecsm::studies::faz_hernandez {

std::vector<const Methods*> MethodsFor([[maybe_unused]] Backend backend) {
#if defined(__x86_64__)
  if (Includes(backend, Backend::kAdx)) return {&methods_two_way, &methods_adx};
#endif
  return {&methods_portable};
}

std::vector<Case> Protocols::RandomCases(int count) const {
  const auto& [order, multiple] = reference_;
  RandomResidues scalar(order);
  std::vector<Case> cases(count);
  for (Case& c : cases) {
    c.key = scalar();
    c.nonce = scalar();
    c.digest = scalar();
    const mpz_class peer = scalar();
    c.public_key = multiple(c.key);
    c.peer_key = multiple(peer);
    c.shared = multiple(c.key * peer % order);
    c.signature = Finish(c, multiple(c.nonce));
  }
  return cases;
}

Signature Protocols::Finish(const Case& input, const Coordinates& nonce_point) const {
  const mpz_class& order = reference_.order;
  const mpz_class r = IntegerOf(nonce_point.x) % order;
  return {r, InverseModulo(input.nonce, order) * (input.digest + r * input.key) % order};
}

Signature Protocols::SignVartime(const Methods& methods, const Case& input) const {
  return Finish(input, methods.fixed_point(NumberOf(input.nonce)));
}

bool Protocols::Verify(const Methods& methods, const Case& input) const {
  const mpz_class& order = reference_.order;
  const auto& [r, s] = input.signature;
  const mpz_class w = InverseModulo(s, order);
  const Coordinates sum = methods.double_point(NumberOf(input.digest * w % order),
                                               NumberOf(r * w % order), input.public_key);
  return r != 0 && IntegerOf(sum.x) % order == r;
}

}  // namespace ecsm::studies::faz_hernandez
