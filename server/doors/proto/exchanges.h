// The kinds of Exchange that have files of their own.
#pragma once

#include "doors/proto/exchange.h"

namespace ecsm::server {

std::unique_ptr<Exchange> MakeBatchExchange(const Service& service, Call& call,
                                            Responder& responder);
std::unique_ptr<Exchange> MakeKeyExchange(const KeyMethod& method, const Service& service,
                                          Call& call, Responder& responder);

}  // namespace ecsm::server
