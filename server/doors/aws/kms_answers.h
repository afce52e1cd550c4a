// Writes the answers of AWS KMS.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "doors/aws/kms_request.h"
#include "doors/http/message.h"
#include "service/key_admin.h"
#include "service/requests.h"

namespace ecsm::server {

HttpResponse KmsSuccess(std::string json);
HttpResponse KmsError(int status, std::string_view type, std::string_view message);
HttpResponse KmsError(const absl::Status& status);

// UNIMPLEMENTED for a curve that AWS KMS has no name for.
absl::StatusOr<KmsCurve> RequireKmsCurve(Curve curve);
// FAILED_PRECONDITION that KmsError calls InvalidKeyUsageException.
absl::Status WrongKmsAlgorithm(const KmsRequest& request, const KmsCurve& curve);

// For Sign, Verify and DeriveSharedSecret.
HttpResponse KmsOperationAnswer(const KmsRequest& request, const Answer& answer);
// For GetPublicKey, DescribeKey, and ListAliases of one key.
absl::StatusOr<std::string> KmsKeyAnswer(KmsAction action, uint32_t version, const StoredKey& key);
// For ListKeys and ListAliases. `page` is the one that the request's marker asks for.
std::string KmsListAnswer(KmsAction action, const KmsRequest& request, const KeyPage& page);

}  // namespace ecsm::server
