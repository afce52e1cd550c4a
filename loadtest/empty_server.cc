// A gRPC server that does no work, for comparing the cost of gRPC's two asynchronous APIs. It gives
// every call a VerifyResponse that says "valid", so `ecsm-load --operation=verify` can drive it.
//
//   ecsm-empty-server queue|callback HOST:PORT SECONDS
#include <grpcpp/grpcpp.h>

#include <atomic>
#include <ctime>
#include <iostream>
#include <thread>

#include "absl/strings/numbers.h"
#include "ecsm/v1/crypto_service.grpc.pb.h"

namespace {

using ecsm::v1::CryptoService;
using ecsm::v1::VerifyRequest;
using ecsm::v1::VerifyResponse;

std::atomic<int64_t> calls{0};

class CallbackService final
    : public CryptoService::WithCallbackMethod_Verify<CryptoService::Service> {
  grpc::ServerUnaryReactor* Verify(grpc::CallbackServerContext* context,
                                   const VerifyRequest* /*request*/,
                                   VerifyResponse* response) override {
    ++calls;
    response->set_valid(true);
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    reactor->Finish(grpc::Status::OK);
    return reactor;
  }
};

using QueueService = CryptoService::WithAsyncMethod_Verify<CryptoService::Service>;

void ServeQueue(QueueService& service, grpc::ServerCompletionQueue& queue,
                std::chrono::system_clock::time_point end) {
  struct Call {
    grpc::ServerContext context;
    VerifyRequest request;
    grpc::ServerAsyncResponseWriter<VerifyResponse> responder{&context};
    bool answered = false;
  };
  const auto listen = [&] {
    auto* call = new Call;
    service.RequestVerify(&call->context, &call->request, &call->responder, &queue, &queue, call);
  };
  listen();
  VerifyResponse response;
  response.set_valid(true);
  void* tag = nullptr;
  bool ok = false;
  while (queue.AsyncNext(&tag, &ok, end) == grpc::CompletionQueue::GOT_EVENT) {
    auto* call = static_cast<Call*>(tag);
    if (std::exchange(call->answered, true)) {
      delete call;
      continue;
    }
    ++calls;
    call->responder.Finish(response, grpc::Status::OK, call);
    listen();
  }
}

}  // namespace

int main(int argc, char** argv) {
  int seconds = 0;
  const std::string api = argc == 4 ? argv[1] : "";
  if ((api != "queue" && api != "callback") || !absl::SimpleAtoi(argv[3], &seconds)) {
    std::cerr << "usage: ecsm-empty-server queue|callback HOST:PORT SECONDS\n";
    return 1;
  }
  QueueService queue_service;
  CallbackService callback_service;
  grpc::ServerBuilder builder;
  builder.AddListeningPort(argv[2], grpc::InsecureServerCredentials());
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  const auto queue = api == "queue" ? builder.AddCompletionQueue() : nullptr;
  builder.RegisterService(queue ? static_cast<grpc::Service*>(&queue_service) : &callback_service);
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (!server) return 1;

  const std::clock_t start = std::clock();
  const auto end = std::chrono::system_clock::now() + std::chrono::seconds(seconds);
  if (queue) ServeQueue(queue_service, *queue, end);
  std::this_thread::sleep_until(end);
  const double micros = 1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  std::cout << calls << " calls, " << micros / static_cast<double>(calls)
            << " microseconds of CPU each\n"
            << std::flush;
  std::quick_exit(0);  // There is nothing to drain.
}
