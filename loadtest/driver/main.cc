// ecsm-load. In an open loop requests fall due at random times, whatever the server does, and
// latency counts from when each was due; so a stall shows in every request that it held up.
#include <sys/prctl.h>

#include <atomic>
#include <ctime>
#include <iostream>
#include <nlohmann/json.hpp>
#include <random>
#include <thread>

#include "core_rate.h"
#include "ecsm/v1/key_service.grpc.pb.h"
#include "options.h"
#include "senders.h"

namespace ecsm::load {
namespace {

using Json = nlohmann::ordered_json;

// Bounds the driver's memory. Requests that fall due beyond it are counted, not sent.
constexpr int64_t kMaxCallsInFlight = 20'000;
constexpr int64_t kMaxMessagesInFlight = 1'000'000;

absl::StatusOr<std::vector<std::shared_ptr<grpc::Channel>>> Connect(const Options& options) {
  const auto credentials = options.root_certificates.empty()
                               ? grpc::InsecureChannelCredentials()
                               : grpc::SslCredentials({options.root_certificates, {}, {}});
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);  // A connection of its own for each.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  std::vector<std::shared_ptr<grpc::Channel>> channels;
  for (int i = 0; i < options.connections; ++i) {
    channels.push_back(grpc::CreateCustomChannel(options.target, credentials, arguments));
    if (!channels.back()->WaitForConnected(std::chrono::system_clock::now() + options.timeout)) {
      return absl::UnavailableError("cannot connect to " + options.target);
    }
  }
  return channels;
}

absl::Status UseStoredKey(const Options& options, const std::shared_ptr<grpc::Channel>& channel,
                          Workload& workload) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + options.timeout);
  if (!options.authorization.empty()) context.AddMetadata("authorization", options.authorization);
  v1::GetKeyRequest request;
  request.set_name(options.stored_key);
  v1::GetKeyResponse response;
  const grpc::Status status =
      v1::KeyService::NewStub(channel)->GetKey(&context, request, &response);
  if (!status.ok()) return absl::UnknownError("--stored_key: " + status.error_message());
  return workload.SignWith(response.key());
}

class LoadRun {
 public:
  LoadRun(const Options& options, const Workload& workload,
          std::vector<std::shared_ptr<grpc::Channel>> channels)
      : options_(options), tally_(workload, window_) {
    const Link link{std::move(channels),
                    &queue_,
                    options.authorization,
                    options.timeout,
                    &workload,
                    &tally_,
                    [this](bool more) { OnAnswer(more); }};
    sender_ = options.rpc == Rpc::kUnary   ? MakeUnarySender(link)
              : options.rpc == Rpc::kBatch ? MakeBatchSender(link, options.operations_per_request)
                                           : MakeStreamSender(link);
  }

  Json Run() {
    const std::clock_t cpu_at_start = std::clock();
    std::thread receiver([this] {
      void* tag = nullptr;
      bool ok = false;
      while (queue_.Next(&tag, &ok)) (*static_cast<Event*>(tag))(ok);
    });
    if (options_.rate > 0) {
      SendOpenLoop();
    } else {
      for (int i = 0; i < options_.concurrency; ++i) Send(Clock::now());
    }
    constexpr std::chrono::milliseconds kLook{10};
    while (!broken_ && Clock::now() < window_.end) std::this_thread::sleep_for(kLook);
    const double cpu = static_cast<double>(std::clock() - cpu_at_start) / CLOCKS_PER_SEC /
                       std::chrono::duration<double>(Clock::now() - start_).count();
    const Clock::time_point patience = window_.end + options_.timeout + std::chrono::seconds(1);
    while (!broken_ && in_flight_ > 0 && Clock::now() < patience)
      std::this_thread::sleep_for(kLook);
    sender_->Close();
    queue_.Shutdown();
    receiver.join();

    Json report = {{"offered", options_.rate}};
    report.update(tally_.Summarize(sent_ * options_.operations_per_request));
    report["not_sent"] = not_sent_ * options_.operations_per_request;
    report["driver_cpus"] = std::round(cpu * 1000) / 1000;
    return report;
  }

 private:
  void SendOpenLoop() {
    prctl(PR_SET_TIMERSLACK, 1);  // Or every sleep may last 50 microseconds too long.
    const int64_t limit = options_.rpc == Rpc::kStream ? kMaxMessagesInFlight : kMaxCallsInFlight;
    std::mt19937_64 random;  // The same arrivals in every run, so that runs compare.
    std::exponential_distribution<double> gap(options_.rate / options_.operations_per_request);
    const std::chrono::duration<double> length = window_.end - start_;
    for (std::chrono::duration<double> at{0}; at < length && !broken_;
         at += decltype(at)(gap(random))) {
      const Clock::time_point due = start_ + std::chrono::duration_cast<Clock::duration>(at);
      std::this_thread::sleep_until(due);
      if (in_flight_ < limit && Clock::now() < window_.end + std::chrono::milliseconds(100)) {
        Send(due);
      } else {
        ++not_sent_;
      }
    }
  }

  void Send(Clock::time_point intended) {
    ++sent_;
    ++in_flight_;
    sender_->Send(intended);
  }

  void OnAnswer(bool more) {
    if (!more) broken_ = true;
    const Clock::time_point now = Clock::now();
    if (options_.rate == 0 && !broken_ && now < window_.end) Send(now);
    --in_flight_;
  }

  const Options& options_;
  grpc::CompletionQueue queue_;
  // A little ahead, to leave time for serializing the requests.
  const Clock::time_point start_ = Clock::now() + std::chrono::milliseconds(10);
  const Window window_{start_ + options_.warmup, start_ + options_.warmup + options_.duration};
  Tally tally_;
  std::unique_ptr<Sender> sender_;
  std::atomic<uint64_t> sent_{0};
  std::atomic<int64_t> in_flight_{0};
  std::atomic<bool> broken_{false};
  uint64_t not_sent_ = 0;
};

absl::Status Run(int argc, char** argv) {
#if GRPC_CPP_VERSION_MAJOR > 1 || GRPC_CPP_VERSION_MINOR >= 70
  // Reads the sockets on the receiving thread, which takes less of the processor.
  setenv("GRPC_EXPERIMENTS", "-event_engine_listener,-event_engine_client", /*overwrite=*/0);
#endif
  const absl::StatusOr<Options> options = ParseOptions(argc, argv);
  if (!options.ok()) return options.status();
  absl::StatusOr<Workload> workload =
      Workload::Make(options->curve, options->operation, options->schedule);
  if (!workload.ok()) return workload.status();
  if (options->rpc == Rpc::kNone) {
    const double rate = MeasureCoreRate(*workload, options->duration);
    std::cout << Json{{"rate", std::round(rate)}}.dump(2) << '\n';
    return absl::OkStatus();
  }

  auto channels = Connect(*options);
  if (!channels.ok()) return channels.status();
  if (!options->stored_key.empty()) {
    absl::Status status = UseStoredKey(*options, channels->front(), *workload);
    if (!status.ok()) return status;
  }
  const Json report = LoadRun(*options, *workload, *std::move(channels)).Run();
  std::cout << report.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
  if (report["wrong"] != 0) return absl::DataLossError("the server gave wrong answers");
  if (report["succeeded"] == 0) return absl::UnknownError("no operation succeeded");
  return absl::OkStatus();
}

}  // namespace
}  // namespace ecsm::load

int main(int argc, char** argv) {
  const absl::Status status = ecsm::load::Run(argc, argv);
  if (!status.ok()) std::cerr << "ecsm-load: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
