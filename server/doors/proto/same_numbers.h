// The doors cast between the API's enums and ours, so each pair must have one number.
#pragma once

#include "ecsm/v1/schedule.pb.h"
#include "ecsm/v1/types.pb.h"
#include "service/capabilities.h"

namespace ecsm::server {

constexpr bool SameNumber(auto ours, int theirs) { return static_cast<int>(ours) == theirs; }

static_assert(SameNumber(Curve::kP192, v1::CURVE_P192));
static_assert(SameNumber(Curve::kP224, v1::CURVE_P224));
static_assert(SameNumber(Curve::kP256, v1::CURVE_P256));
static_assert(SameNumber(Curve::kP384, v1::CURVE_P384));
static_assert(SameNumber(Curve::kP521, v1::CURVE_P521));
static_assert(SameNumber(Curve::kB163, v1::CURVE_B163));
static_assert(SameNumber(Curve::kB233, v1::CURVE_B233));
static_assert(SameNumber(Curve::kB283, v1::CURVE_B283));
static_assert(SameNumber(Curve::kB409, v1::CURVE_B409));
static_assert(SameNumber(Curve::kB571, v1::CURVE_B571));
static_assert(SameNumber(Curve::kK163, v1::CURVE_K163));
static_assert(SameNumber(Curve::kK233, v1::CURVE_K233));
static_assert(SameNumber(Curve::kK283, v1::CURVE_K283));
static_assert(SameNumber(Curve::kK409, v1::CURVE_K409));
static_assert(SameNumber(Curve::kK571, v1::CURVE_K571));
static_assert(SameNumber(Curve::kSecp256k1, v1::CURVE_SECP256K1));
static_assert(SameNumber(Curve::kEd25519, v1::CURVE_ED25519));
static_assert(SameNumber(Curve::kX25519, v1::CURVE_X25519));
static_assert(SameNumber(Curve::kX25519, v1::Curve_MAX));

static_assert(SameNumber(Hash::kSha1, v1::HASH_SHA1));
static_assert(SameNumber(Hash::kSha224, v1::HASH_SHA224));
static_assert(SameNumber(Hash::kSha256, v1::HASH_SHA256));
static_assert(SameNumber(Hash::kSha384, v1::HASH_SHA384));
static_assert(SameNumber(Hash::kSha512, v1::HASH_SHA512));
static_assert(SameNumber(kLastHash, v1::Hash_MAX));

static_assert(SameNumber(SignatureFormat::kDer, v1::SIGNATURE_FORMAT_DER));
static_assert(SameNumber(SignatureFormat::kRaw, v1::SIGNATURE_FORMAT_RAW));
static_assert(SameNumber(kLastFormat, v1::SignatureFormat_MAX));

static_assert(SameNumber(Mode::kAuto, v1::MODE_AUTO));
static_assert(SameNumber(Mode::kLatency, v1::MODE_LATENCY));
static_assert(SameNumber(Mode::kThroughput, v1::MODE_THROUGHPUT));
static_assert(SameNumber(kLastMode, v1::Mode_MAX));

static_assert(SameNumber(Strategy::kSequential, v1::STRATEGY_SEQUENTIAL));
static_assert(SameNumber(Strategy::kLanes, v1::STRATEGY_LANES));
static_assert(SameNumber(Strategy::kProducerAddition, v1::STRATEGY_PRODUCER_ADDITION));
static_assert(SameNumber(Strategy::kPartition, v1::STRATEGY_PARTITION));
static_assert(SameNumber(Strategy::kHalveAndAdd, v1::STRATEGY_HALVE_AND_ADD));
static_assert(SameNumber(Strategy::kProducerHalving, v1::STRATEGY_PRODUCER_HALVING));
static_assert(SameNumber(Strategy::kDoubleHalve, v1::STRATEGY_DOUBLE_HALVE));
static_assert(SameNumber(Strategy::kFourThread, v1::STRATEGY_FOUR_THREAD));
static_assert(SameNumber(Strategy::kTwoWay, v1::STRATEGY_TWO_WAY));
static_assert(SameNumber(kLastStrategy, v1::Strategy_MAX));

}  // namespace ecsm::server
