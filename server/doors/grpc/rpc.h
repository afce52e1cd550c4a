// One gRPC call of any method. It waits on a completion queue for a caller's headers, gets the
// handler of their method, and deletes itself after its last event.
#pragma once

#include <grpcpp/alarm.h>
#include <grpcpp/generic/async_generic_service.h>

#include <atomic>
#include <boost/intrusive/list_hook.hpp>
#include <memory>
#include <optional>
#include <span>

#include "doors/grpc/credentials.h"
#include "doors/grpc/event.h"
#include "doors/grpc/messages.h"
#include "service/service.h"

namespace ecsm::server {

class NetworkThread;
class Rpc;

// What a method does. All of these are called on the call's network thread, as is the destructor.
class RpcHandler {
 public:
  explicit RpcHandler(Rpc& rpc) : rpc_(rpc) {}
  RpcHandler(const RpcHandler&) = delete;
  RpcHandler& operator=(const RpcHandler&) = delete;
  virtual ~RpcHandler() = default;

  // This must lead to one Finish, Refuse or Respond.
  virtual void Begin() = 0;
  virtual void OnAuthenticated(const absl::Status& /*known*/) {}
  // `ok` is false if no more will come.
  virtual void OnRead(bool /*ok*/) {}
  // `ok` is false if the client has gone.
  virtual void OnWritten(bool /*ok*/) {}
  virtual void OnTurn() {}
  // For a lasting call: the door's health has changed, it is draining, or the call is cancelled.
  virtual void OnChange() {}
  // For a lasting call, about once a second while it waits for a request.
  virtual void OnSecond() {}

 protected:
  Rpc& rpc_;
};

class Rpc final : public boost::intrusive::list_base_hook<> {
 public:
  // Makes a call, which owns itself, wait for a caller.
  static void Await(NetworkThread& thread) { new Rpc(thread); }

  NetworkThread& thread() const { return thread_; }
  const Service& service() const;
  const Cancellation& cancellation() const { return cancellation_; }
  Clock::time_point arrival() const { return arrival_; }
  const ConnectionFacts& connection() const { return connection_; }

  // These are for the network thread only.

  // Leads to OnAuthenticated, mostly before it returns. If that succeeds, call() is valid.
  void Authenticate();
  // In place of that, for a method that anyone may call: RESOURCE_EXHAUSTED if too many have.
  absl::Status AdmitWithoutCredential();
  // For a call with no end of its own. It has no time limit for a read, and gets OnChange.
  void MakeLasting();
  // For a call of many requests, each of which has the time that a lone one has.
  void RestartUploadTime() { upload_start_ = Clock::now(); }
  // Leads to OnRead, with the message in incoming(). One at a time.
  void Read();
  // Leads to OnTurn, once other connections have had theirs.
  void GiveWay();

  Call& call() { return *call_; }
  Incoming& incoming() { return incoming_; }

  // These are for any thread. Write leads to OnWritten, and none of the three may be called until
  // then. After Respond or Finish, another thread must take the call and its handler for gone.
  void Write(const grpc::Slice& message, bool more_follow);
  void Respond(std::span<const grpc::Slice> message);
  void Finish(const absl::Status& status);
  // As Finish, but later if the caller keeps running into a limit while others need the thread.
  void Refuse(const absl::Status& status);

 private:
  friend class NetworkThread;
  friend class TransferGuard;

  struct TokenCheck {
    absl::Status outcome;
    grpc::Alarm alarm;
  };

  explicit Rpc(NetworkThread& thread);
  ~Rpc();

  void OnRequested(bool ok);
  void CheckToken(const Credential& credential);
  void OnTokenChecked(bool ok);
  void OnRead(bool ok);
  void OnWritten(bool ok) { handler_->OnWritten(ok); }
  void OnTurn(bool ok);
  void OnFinished(bool /*ok*/) { Release(); }
  void OnClosed(bool ok);
  void Release();

  // Ends the call at once, whatever it waits for, and frees what gRPC holds of its request.
  void CutOff(Limit limit, const absl::Status& status);
  Account* account() const { return call_ ? &call_->caller.account() : nullptr; }

  NetworkThread& thread_;
  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter stream_{&context_};
  EventOf<Rpc, &Rpc::OnRequested> requested_{this};
  EventOf<Rpc, &Rpc::OnTokenChecked> token_checked_{this};
  EventOf<Rpc, &Rpc::OnRead> read_{this};
  EventOf<Rpc, &Rpc::OnWritten> written_{this};
  EventOf<Rpc, &Rpc::OnTurn> turn_{this};
  EventOf<Rpc, &Rpc::OnFinished> finished_{this};
  EventOf<Rpc, &Rpc::OnClosed> closed_{this};
  int holds_ = 2;  // For closed_ and finished_, and one for a read or a turn.

  Clock::time_point arrival_;
  Clock::time_point upload_start_;
  Cancellation cancellation_;
  ConnectionFacts connection_;
  bool lasting_ = false;
  bool is_open_call_ = false;
  bool reading_ = false;
  std::atomic<bool> finishing_ = false;

  std::shared_ptr<TokenCheck> token_check_;
  std::optional<Call> call_;
  Incoming incoming_;
  std::unique_ptr<RpcHandler> handler_;
};

}  // namespace ecsm::server
