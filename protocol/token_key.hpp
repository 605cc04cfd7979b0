#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct evp_pkey_st;

namespace ramen {

/// A key that tokens are signed with. It fits only the algorithms of its own kind, so a public key can never serve as
/// a secret.
class TokenKey {
 public:
  static TokenKey from_secret(std::string_view secret);

  /// The public keys and certificates of a PEM file, less the issuers in a chain. Throws `std::runtime_error`.
  static std::vector<TokenKey> from_pem(std::string_view pem);

  /// Takes over `key`, which may be null. `algorithm` is the only one that it may be used with, or empty.
  /// Throws `std::runtime_error` if it fits none.
  explicit TokenKey(evp_pkey_st* key, std::string id = {}, std::string algorithm = {});

  /// Whether any key could fit a token's `alg`.
  static bool knows(std::string_view algorithm);

  bool fits(std::string_view algorithm) const;
  bool verify(std::string_view algorithm, std::string_view text, std::string_view signature) const;

  const std::string& id() const { return id_; }
  std::uint64_t fingerprint() const { return fingerprint_; }

 private:
  TokenKey() = default;

  std::string kind_;  ///< `secret`, `RSA`, or the name of a curve.
  std::string only_algorithm_;
  std::string id_;
  std::string secret_;
  std::shared_ptr<evp_pkey_st> key_;
  std::uint64_t fingerprint_ = 0;
};

std::string hmac_sha256(std::string_view secret, std::string_view text);
std::string sha256(std::string_view text);

/// Tells a key from others, and says nothing of it.
std::uint64_t fingerprint_of(std::string_view key);

/// Takes a time that depends on the lengths alone.
bool equal_in_constant_time(std::string_view a, std::string_view b);

}  // namespace ramen
