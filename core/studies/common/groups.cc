// Compiled once for each target.
#include "common/groups.h"

#include "common/group_of.h"
#include "curve/binary_group.h"
#include "curve/jacobian.h"
#include "parameters/b233.h"
#include "parameters/b409.h"
#include "parameters/k163.h"
#include "parameters/k233.h"
#include "parameters/k283.h"
#include "parameters/k409.h"
#include "parameters/k571.h"
#include "parameters/p192.h"
#include "parameters/p224.h"
#include "parameters/p256.h"
#include "parameters/p384.h"
#include "parameters/p521.h"
#include "robert/curves.h"
#include "robert/jacobi_quartic.h"

namespace ecsm::studies {
namespace {

template <typename C>
constexpr FastGroup<JacobianGroup<C, PrimeField<typename C::Modulus>>> kPrime;
template <typename C>
constexpr FastGroup<BinaryGroup<C, BinaryField<typename C::Modulus>>> kBinary;
constexpr FastGroup<JacobiQuarticGroup<Q255, PrimeField<Q255::Modulus>>> kQuartic;
constexpr CompleteGroup<HomogeneousGroup<P256, PrimeField<P256::Modulus>>> kComplete;

}  // namespace

constinit const Groups ECSM_GROUPS = {
    &kPrime<P192>,  &kPrime<P224>,  &kPrime<P256>,  &kPrime<P384>,  &kPrime<P521>,
    &kBinary<K163>, &kBinary<K233>, &kBinary<K283>, &kBinary<K409>, &kBinary<K571>,
    &kBinary<B233>, &kBinary<B409>, &kPrime<W255>,  &kQuartic,      &kComplete};

}  // namespace ecsm::studies
