#include "common/reference.h"

#include <openssl/ec.h>

#include <memory>
#include <stdexcept>

#include "robert/curves.h"

namespace ecsm::studies {
namespace {

using Bignum = std::shared_ptr<BIGNUM>;
using EcGroup = std::shared_ptr<EC_GROUP>;
using EcPoint = std::shared_ptr<EC_POINT>;

void Require(bool succeeded) {
  if (!succeeded) throw std::runtime_error("the reference computation in OpenSSL failed");
}

Bignum BignumOf(const mpz_class& x) {
  BIGNUM* value = nullptr;
  Require(BN_hex2bn(&value, x.get_str(16).c_str()) != 0);
  return {value, BN_free};
}

mpz_class FromBignum(const BIGNUM* value) {
  std::array<uint8_t, sizeof(Number)> bytes;
  Require(BN_bn2binpad(value, bytes.data(), bytes.size()) > 0);
  mpz_class x;
  mpz_import(x.get_mpz_t(), bytes.size(), 1, 1, 0, 0, bytes.data());
  return x;
}

EcPoint NewPoint(const EcGroup& group) { return {EC_POINT_new(group.get()), EC_POINT_free}; }

Reference ReferenceOn(const EcGroup& group) {
  Require(group != nullptr);
  return {FromBignum(EC_GROUP_get0_order(group.get())), [group](const mpz_class& k) -> Coordinates {
            if (k == 0) return {};
            const EcPoint product = NewPoint(group);
            const Bignum x = BignumOf(0);
            const Bignum y = BignumOf(0);
            Require(EC_POINT_mul(group.get(), product.get(), BignumOf(k).get(), nullptr, nullptr,
                                 nullptr) == 1 &&
                    EC_POINT_get_affine_coordinates(group.get(), product.get(), x.get(), y.get(),
                                                    nullptr) == 1);
            return {NumberOf(FromBignum(x.get())), NumberOf(FromBignum(y.get()))};
          }};
}

mpz_class Prime() { return IntegerOf(RobertPrime::kValue.words); }
mpz_class Quotient(const mpz_class& a, const mpz_class& b) {
  return Modulo(a * InverseModulo(b, Prime()), Prime());
}

// y^2 = x^3 + ax + b over 2^255 - 19, with the generator (x, y).
Reference WeierstrassReference(const mpz_class& a, const mpz_class& b, const mpz_class& x,
                               const mpz_class& y, const mpz_class& order, int cofactor) {
  const auto element = [](const mpz_class& value) { return BignumOf(Modulo(value, Prime())); };
  const EcGroup group(
      EC_GROUP_new_curve_GFp(BignumOf(Prime()).get(), element(a).get(), element(b).get(), nullptr),
      EC_GROUP_free);
  Require(group != nullptr);
  const EcPoint generator = NewPoint(group);
  Require(EC_POINT_set_affine_coordinates(group.get(), generator.get(), element(x).get(),
                                          element(y).get(), nullptr) == 1 &&
          EC_GROUP_set_generator(group.get(), generator.get(), BignumOf(order).get(),
                                 BignumOf(cofactor).get()) == 1);
  return ReferenceOn(group);
}

}  // namespace

Reference NistReference(const std::string& name) {
  return ReferenceOn({EC_GROUP_new_by_curve_name(EC_curve_nist2nid(name.c_str())), EC_GROUP_free});
}

Reference W255Reference() {
  return WeierstrassReference(W255::kA, IntegerOf(W255::kB.words), IntegerOf(W255::kGx.words),
                              IntegerOf(W255::kGy.words), IntegerOf(W255::kOrder.words), 1);
}

Reference Q255Reference() {
  const mpz_class theta = IntegerOf(Q255::kTheta.words);
  const mpz_class x = IntegerOf(Q255::kGx.words);
  const mpz_class y = IntegerOf(Q255::kGy.words);
  const mpz_class a = Quotient(-16 - 3 * theta * theta, 4);
  const Reference cubic = WeierstrassReference(
      a, -theta * theta * theta - a * theta, Quotient(2 * (y + 1), x * x) - Quotient(theta, 2),
      Quotient(4 * (y + 1) - 3 * theta * x * x, x * x * x), IntegerOf(Q255::kOrder.words), 4);
  return {cubic.order, [cubic, theta](const mpz_class& k) -> Coordinates {
            if (k == 0) return {};
            const Coordinates product = cubic.multiple_of_generator(k);
            const mpz_class u = IntegerOf(product.x);
            const mpz_class v = IntegerOf(product.y);
            return {NumberOf(Quotient(2 * (u - theta), v)),
                    NumberOf(Quotient((2 * u + theta) * (u - theta) * (u - theta) - v * v, v * v))};
          }};
}

}  // namespace ecsm::studies
