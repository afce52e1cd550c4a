// Compiled once for each target.
#include "common/groups.h"

#include "common/group_of.h"
#include "curve/binary_group.h"
#include "curve/jacobian.h"
#include "curves/b233.h"
#include "curves/b409.h"
#include "curves/k163.h"
#include "curves/k233.h"
#include "curves/k283.h"
#include "curves/k409.h"
#include "curves/k571.h"
#include "curves/p192.h"
#include "curves/p224.h"
#include "curves/p256.h"
#include "curves/p384.h"
#include "curves/p521.h"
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
