// An OpenID Connect issuer that the policy trusts, and the rules that give its tokens an identity.
// docs/workload-identity.md has the format.
#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "access/identity.h"
#include "access/jwt.h"
#include "access/policy_fields.h"

namespace ecsm::server {

// Where an issuer's keys come from: the file, or else the URL, or else discovery.
struct IssuerSource {
  std::filesystem::path jwks_file;
  std::string jwks_url;
  std::filesystem::path ca_file;
  std::filesystem::path token_file;
  std::filesystem::path cache_file;
  std::chrono::milliseconds refresh{};

  friend bool operator==(const IssuerSource&, const IssuerSource&) = default;
};

class Issuer {
 public:
  static absl::StatusOr<Issuer> Read(std::string name, const YamlDocument::Node& node,
                                     PolicyLists& lists);
  // `fields` are those of `node`, an item of the identity's `workloads`.
  absl::Status ReadRule(const YamlDocument::Node& node, PolicyFields& fields,
                        const SharedIdentity& identity, PolicyLists& lists);

  const std::string& name() const { return name_; }
  const std::string& url() const { return url_; }  // What its tokens have as `iss`.
  const IssuerSource& source() const { return source_; }

  // For the claims of a token that it has signed. Fails with UNAUTHENTICATED, also if they match
  // two identities.
  absl::StatusOr<SharedIdentity> Identify(const Claims& claims) const;

 private:
  // It holds if one of the claim's values matches one of the patterns: a text, or the start of one
  // and then *.
  struct Demand {
    bool IsMetBy(const Claims& claims) const;

    std::vector<std::string> path;
    std::vector<std::string> patterns;
  };
  struct Rule {
    std::vector<Demand> demands;
    SharedIdentity identity;
  };

  static absl::Status ReadDemand(std::span<const YamlDocument::Node> path,
                                 const YamlDocument::Node& node, PolicyLists& lists, Rule& rule);
  bool NamesAnOwner(const Demand& demand) const;

  std::string name_;
  std::string url_;
  IssuerSource source_;
  Demand audience_;
  std::vector<Rule> rules_;
  // Each rule is found by its subjects if it has only whole ones, and is otherwise always tried.
  absl::flat_hash_map<std::string, std::vector<size_t>> rules_by_subject_;
  std::vector<size_t> other_rules_;
};

}  // namespace ecsm::server
