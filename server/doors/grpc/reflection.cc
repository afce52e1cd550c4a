// gRPC's reflection service. The library's own takes a thread for each call, and lies outside every
// limit of ours.
#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>

#include <algorithm>
#include <vector>

#include "doors/grpc/handlers.h"
#include "doors/grpc/network_thread.h"
#include "grpc/reflection/v1/reflection.pb.h"

namespace ecsm::server {
namespace {

using google::protobuf::FileDescriptor;
using grpc::reflection::v1::ServerReflectionRequest;
using grpc::reflection::v1::ServerReflectionResponse;

// `file` first, then all that it imports.
void AddFiles(const FileDescriptor& file, ServerReflectionResponse& response) {
  std::vector<const FileDescriptor*> files = {&file};
  for (size_t i = 0; i < files.size(); ++i) {
    google::protobuf::FileDescriptorProto proto;
    files[i]->CopyTo(&proto);
    response.mutable_file_descriptor_response()->add_file_descriptor_proto(
        proto.SerializeAsString());
    for (int j = 0; j < files[i]->dependency_count(); ++j) {
      const FileDescriptor* imported = files[i]->dependency(j);
      if (std::ranges::find(files, imported) == files.end()) files.push_back(imported);
    }
  }
}

// False if there is no such thing. No message of ours has an extension.
bool Describe(const ServerReflectionRequest& request, ServerReflectionResponse& response) {
  if (request.has_list_services()) {
    for (const char* name : {"ecsm.v1.CryptoService", "ecsm.v1.KeyService", "grpc.health.v1.Health",
                             "grpc.reflection.v1.ServerReflection"}) {
      response.mutable_list_services_response()->add_service()->set_name(name);
    }
    return true;
  }
  const auto& pool = *google::protobuf::DescriptorPool::generated_pool();
  if (const std::string& type = request.all_extension_numbers_of_type(); !type.empty()) {
    response.mutable_all_extension_numbers_response()->set_base_type_name(type);
    return pool.FindMessageTypeByName(type) != nullptr;
  }
  const FileDescriptor* file =
      request.has_file_by_filename()
          ? pool.FindFileByName(request.file_by_filename())
          : pool.FindFileContainingSymbol(request.file_containing_symbol());
  if (file != nullptr) AddFiles(*file, response);
  return file != nullptr;
}

// It reads, writes, gives way and reads again, so one of the three is always under way.
class ReflectionHandler final : public RpcHandler {
 public:
  using RpcHandler::RpcHandler;

 private:
  void Begin() override {
    if (const absl::Status admitted = rpc_.AdmitWithoutCredential(); !admitted.ok()) {
      return rpc_.Finish(admitted);
    }
    rpc_.MakeLasting();
    OnTurn();
  }

  void OnTurn() override {
    reading_ = true;
    rpc_.Read();
    OnChange();
  }

  void OnChange() override {
    if (rpc_.thread().door().draining && std::exchange(reading_, false))
      rpc_.Finish(ShuttingDown());
  }

  void OnRead(bool ok) override {
    if (!std::exchange(reading_, false)) return;  // It has been told to end.
    ServerReflectionResponse response;
    ServerReflectionRequest& request = *response.mutable_original_request();
    const absl::Status read = ok ? ReadOpenRequest(rpc_, request) : absl::OkStatus();
    if (!ok || !read.ok()) return rpc_.Finish(read);
    response.set_valid_host(request.host());
    if (!Describe(request, response)) {
      response.mutable_error_response()->set_error_code(grpc::StatusCode::NOT_FOUND);
      response.mutable_error_response()->set_error_message("not found");
    }
    rpc_.Write(Serialize(response), /*more_follow=*/false);
  }

  void OnWritten(bool ok) override {
    ok ? rpc_.GiveWay() : rpc_.Finish(absl::CancelledError("the client has gone"));
  }

  bool reading_ = false;
};

}  // namespace

std::unique_ptr<RpcHandler> MakeReflectionHandler(Rpc& rpc) {
  return std::make_unique<ReflectionHandler>(rpc);
}

}  // namespace ecsm::server
