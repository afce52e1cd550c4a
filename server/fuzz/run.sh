#!/usr/bin/env bash
# Fuzzes the parsers of keys, the policy, tokens, HTTP and its bodies: run.sh BUILD_DIR SECONDS_EACH.
# Start it with `make verify CHECKS=fuzz-server`. The corpus grows from run to run in BUILD_DIR.
set -euo pipefail
build=$(realpath "$1")
seconds=$2

seed_keys() {
  for curve in P-256 P-521 B-233 secp256k1; do
    openssl ecparam -name $curve -genkey -out $curve.pem
    openssl ec -in $curve.pem -param_enc explicit -conv_form compressed -outform DER \
      -out $curve-sec1.der 2>/dev/null
  done
  for curve in Ed25519 X25519; do openssl genpkey -algorithm $curve -out $curve.pem; done
  for file in *.pem; do
    openssl pkcs8 -topk8 -nocrypt -in "$file" -outform DER -out "$file-pkcs8.der"
    openssl pkey -in "$file" -pubout -outform DER -out "$file-public.der"
  done
  openssl req -x509 -key P-256.pem -subj /CN=seed -out certificate
  openssl x509 -in certificate -outform DER -out certificate.der
  cat certificate certificate >chain

  # The base points of P-256 and X25519, and the private key 1.
  local point='"kty":"EC","crv":"P-256","x":"axfR8uEsQkf4vOblY6RA8ncDfYEt6zOg9KE5RdiYwpY",
    "y":"T-NC4v4af5uO5-tKfA-eFivOM1drMV7Oy7ZAaDe_UfU"'
  echo "{$point}" >public.jwk
  echo "{$point,\"d\":\"AQ\"}" >private.jwk
  printf '{"kty":"OKP","crv":"X25519","x":"CQ%s"}' "$(printf 'A%.0s' {1..41})" >okp.jwk
}

seed_policies() {
  cat >policy.yaml <<END
identities:
  app:
    tokens: [sha256:$(printf 'ab%.0s' {1..32})]
    grants: &grants
      - keys: ["team/*", one]
        operations: [sign, get]
  operator: {certificates: operator.example.org, allow: "*", grants: *grants}
END
  cat >limits.yaml <<END
identities:
  batch:
    certificates: [Ann@Example.org, "spiffe://u@Example.org:1/A", "::1", 10.0.0.1, Ann Lee, host]
    weight: 4
    rate_limit: &limit {per_second: 0.5, burst: 100}
  web: {weight: 1000, rate_limit: *limit}
END
  cat >issuers.yaml <<END
issuers:
  github: {url: https://token.actions.githubusercontent.com, audience: [a, b], refresh: 5m}
  cluster: {url: cluster, audience: a, jwks_file: keys}
identities:
  job:
    tokens: {hash: sha256:$(printf 'ab%.0s' {1..32}), expires: 2030-01-31T00:00:00Z}
    workloads:
      - {issuer: github, subject: "repo:acme/*", audience: b}
      - {issuer: cluster, claims: &claims {kubernetes.io: {namespace: [a, "b*"]}}}
END
  printf '# JSON\n---\n {"identities": {"a": {"allow": ["sign"], "rate_limit": {"per_second": 1e3}}}}' \
    >policy.json
}

seed_tokens() {
  local claims='{"iss":"i","sub":"s","aud":["ecsm"],"exp":2e3,"nbf":1,"k":{"n":[1,true,"xy"]}}'
  local point='"kty":"EC","crv":"P-256","x":"axfR8uEsQkf4vOblY6RA8ncDfYEt6zOg9KE5RdiYwpY",
    "y":"T-NC4v4af5uO5-tKfA-eFivOM1drMV7Oy7ZAaDe_UfU"'
  local modulus
  modulus=$(printf '_%.0s' {1..344})
  printf '%s\n' '{"alg":"ES256"}' "$claims" "{\"keys\":[{$point,\"key_ops\":[\"verify\"]}]}" >es256
  printf '%s\n' '{"alg":"RS256","kid":"a"}' "$claims" \
    '{"keys":[{"kty":"RSA","kid":"a","use":"sig","alg":"RS256","e":"AQAB","n":"'"$modulus"'"}]}' >rs256
  printf 'eyJhbGciOiJFUzI1NiJ9.eyJleHAiOjF9.AAAA' >compact
  echo '{"issuer":"i","jwks_uri":"https://i/keys"}' >discovery
}

seed_requests() {
  printf 'LIST /v1/transit/keys?list=true HTTP/1.1\r\nHost: localhost\r\n\r\n' >list
  printf 'GET /v1/sys/health?activecode=204 HTTP/1.1\r\n\r\n' >health
  printf 'GET /v1/a/transit/keys/k HTTP/1.1\r\nX-Vault-Namespace: root/b/\r\n\r\n' >namespace
  printf 'PUT /v1/a%%2Fb/sign/k/sha2-256 HTTP/1.0\r\nContent-Length: 2\r\n\r\n{}' >length
  printf 'POST /v1/transit/keys/k/rotate HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n%b' \
    '2;a=b\r\n{}\r\n0\r\nA: b\r\n\r\n' >chunks
}

seed_bodies() {
  echo '{"KeyId":"arn:aws:kms:r:0:key/a+b@1","Message":"aGk=","MessageType":"DIGEST","DryRun":true,
    "SigningAlgorithm":"ECDSA_SHA_256","Signature":"aGk=","Limit":5,"Marker":"a:b@2"}' >kms
  echo '{"KeyId":"alias/a/b","KeyAgreementAlgorithm":"ECDH","PublicKey":"aGk="}' >agreement
  echo '{"type":"ecdsa-p256","exportable":"false","auto_rotate_period":"0s"}' >create
  echo '{"batch_input":[{"input":"aGk=","signature":"vault:v1:aGk","reference":"r"},{}],
    "prehashed":"true","hash_algorithm":"sha3-256","marshaling_algorithm":"jws","key_version":2}' >./batch
  printf '%s' '{"privateKey":{"curve":3,"\u0073calar":"aG\/k"},"message":"aGk","lowS":true}' >own
  printf '%s' '{"operations":[{"sign":{"private_key":{"pem":"a\nb\u002B"}}},{"verify":{"publicKey":
    {"der":"-_8="}}},{"ecdh":{"privateKey":{"jwk":"{\"d\":1}"},"peerPublicKey":{"der":""}}}]}' >operations
}

fuzz() {
  local corpus=$build/corpus/$1
  mkdir -p "$corpus"
  (cd "$corpus" && "$2")
  # The libraries' containers are not instrumented, so their bounds cannot be followed.
  ASAN_OPTIONS=detect_container_overflow=0 "$build/bin/$1_fuzz" "$corpus" -verbosity=0 \
    -max_total_time="$seconds" -timeout=10 -print_funcs=0 -print_final_stats=1 \
    -artifact_prefix="$build/$1-"
}
fuzz key seed_keys
fuzz policy seed_policies
fuzz token seed_tokens
fuzz http seed_requests
fuzz body seed_bodies
