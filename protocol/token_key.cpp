#include "protocol/token_key.hpp"

#include <fmt/core.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "core/text.hpp"
#include "protocol/openssl.hpp"

namespace ramen {
namespace {

using openssl::big_number;
using openssl::bytes_of;
using openssl::own;

struct Algorithm {
  std::string_view name;
  std::string_view key_kind;
  const EVP_MD* (*digest)();
};

constexpr std::array<Algorithm, 17> algorithms{{
    {"HS256", "secret", EVP_sha256},
    {"HS384", "secret", EVP_sha384},
    {"HS512", "secret", EVP_sha512},
    {"RS256", "RSA", EVP_sha256},
    {"RS384", "RSA", EVP_sha384},
    {"RS512", "RSA", EVP_sha512},
    {"PS256", "RSA", EVP_sha256},
    {"PS384", "RSA", EVP_sha384},
    {"PS512", "RSA", EVP_sha512},
    {"ES256", SN_X9_62_prime256v1, EVP_sha256},
    {"ES384", SN_secp384r1, EVP_sha384},
    {"ES512", SN_secp521r1, EVP_sha512},
    {"ES256K", SN_secp256k1, EVP_sha256},
    {"EdDSA", SN_ED25519, nullptr},
    {"EdDSA", SN_ED448, nullptr},
    {"Ed25519", SN_ED25519, nullptr},
    {"Ed448", SN_ED448, nullptr},
}};

const Algorithm* find_algorithm(std::string_view name, std::string_view key_kind) {
  const auto* found = std::ranges::find_if(
      algorithms, [&](const Algorithm& each) { return each.name == name && each.key_kind == key_kind; });
  return found == algorithms.end() ? nullptr : found;
}

std::string hmac(const EVP_MD* hash, std::string_view secret, std::string_view text) {
  std::string digest(static_cast<std::size_t>(EVP_MD_get_size(hash)), '\0');
  if (!HMAC(hash, secret.data(), static_cast<int>(secret.size()), bytes_of(text), text.size(),
            reinterpret_cast<unsigned char*>(digest.data()), nullptr)) {
    throw std::bad_alloc();
  }
  return digest;
}

template <class T>
std::string der_of(const T* value, int (*encode)(const T*, unsigned char**)) {
  std::string der(static_cast<std::size_t>(std::max(encode(value, nullptr), 0)), '\0');
  auto* out = reinterpret_cast<unsigned char*>(der.data());
  encode(value, &out);
  return der;
}

/// A token has the two numbers side by side; OpenSSL wants DER.
std::string ecdsa_der(std::string_view signature, const EVP_PKEY* key) {
  const auto half = static_cast<std::size_t>(EVP_PKEY_get_bits(key) + 7) / 8;
  if (signature.size() != 2 * half) return {};
  const auto pair = own(ECDSA_SIG_new(), ECDSA_SIG_free);
  ECDSA_SIG_set0(pair.get(), big_number(signature.substr(0, half)), big_number(signature.substr(half)));
  return der_of(pair.get(), i2d_ECDSA_SIG);
}

std::string kind_of(const EVP_PKEY* key) {
  std::array<char, 64> group{};
  if (EVP_PKEY_is_a(key, "EC")) EVP_PKEY_get_group_name(key, group.data(), group.size(), nullptr);
  return group[0] != '\0' ? group.data() : EVP_PKEY_get0_type_name(key);
}

struct PemBlock {
  std::string label;
  std::string der;
};

std::vector<PemBlock> pem_blocks(std::string_view pem) {
  std::string unindented;
  for (const auto line : split(pem, '\n')) unindented.append(trimmed(line)).append("\n");
  const auto input = own(BIO_new_mem_buf(unindented.data(), static_cast<int>(unindented.size())), BIO_vfree);
  std::vector<PemBlock> blocks;
  char* label = nullptr;
  char* headers = nullptr;
  unsigned char* bytes = nullptr;
  for (long size = 0; PEM_read_bio(input.get(), &label, &headers, &bytes, &size) == 1;) {
    blocks.push_back({label, {bytes, bytes + size}});
    OPENSSL_free(label);
    OPENSSL_free(headers);
    OPENSSL_free(bytes);
  }
  const bool reached_the_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  ERR_clear_error();
  if (blocks.empty() || !reached_the_end) throw std::runtime_error("it is not PEM, or a part of it is damaged");
  return blocks;
}

}  // namespace

TokenKey::TokenKey(EVP_PKEY* key, std::string id, std::string algorithm)
    : only_algorithm_(std::move(algorithm)), id_(std::move(id)), key_(key, EVP_PKEY_free) {
  ERR_clear_error();
  if (!key) throw std::runtime_error("it is not a public key of RSA, ECDSA or EdDSA");
  kind_ = kind_of(key);
  if (kind_ == "RSA" && EVP_PKEY_get_bits(key) < 2048) {
    throw std::runtime_error(fmt::format("it is RSA of {} bits, and the least is 2048", EVP_PKEY_get_bits(key)));
  }
  if (std::ranges::none_of(algorithms, [this](const Algorithm& each) { return fits(each.name); })) {
    throw std::runtime_error(fmt::format("it is a key of the kind {}{}, which verifies no token", kind_,
                                         only_algorithm_.empty() ? "" : " for the alg " + excerpt(only_algorithm_)));
  }
  fingerprint_ = fingerprint_of(der_of(key, i2d_PUBKEY));
}

TokenKey TokenKey::from_secret(std::string_view secret) {
  TokenKey key;
  key.kind_ = "secret";
  key.secret_ = secret;
  key.fingerprint_ = fingerprint_of(secret);
  return key;
}

std::vector<TokenKey> TokenKey::from_pem(std::string_view pem) {
  if (pem.find("PRIVATE KEY") != std::string_view::npos) {
    throw std::runtime_error("it holds a private key; give the public one (openssl pkey -pubout)");
  }
  std::vector<TokenKey> keys;
  auto previous = own<X509>(nullptr, X509_free);
  for (const auto& [label, der] : pem_blocks(pem)) {
    const unsigned char* bytes = bytes_of(der);
    const auto size = static_cast<long>(der.size());
    if (label == "RSA PUBLIC KEY") {
      keys.emplace_back(d2i_PublicKey(EVP_PKEY_RSA, nullptr, &bytes, size));
    } else if (label != "CERTIFICATE") {
      keys.emplace_back(d2i_PUBKEY(nullptr, &bytes, size));
    } else {
      auto certificate = own(d2i_X509(nullptr, &bytes, size), X509_free);
      const bool is_issuer =
          certificate && previous && X509_verify(previous.get(), X509_get0_pubkey(certificate.get())) == 1;
      if (!is_issuer) keys.emplace_back(X509_get_pubkey(certificate.get()));
      previous = std::move(certificate);
    }
  }
  return keys;
}

bool TokenKey::knows(std::string_view algorithm) {
  return std::ranges::find(algorithms, algorithm, &Algorithm::name) != algorithms.end();
}

bool TokenKey::fits(std::string_view algorithm) const {
  const Algorithm* wanted = find_algorithm(algorithm, kind_);
  if (!wanted || only_algorithm_.empty()) return wanted != nullptr;
  // EdDSA has two names for one thing.
  const Algorithm* only = find_algorithm(only_algorithm_, kind_);
  return only == wanted || (only && !only->digest);
}

bool TokenKey::verify(std::string_view algorithm, std::string_view text, std::string_view signature) const {
  if (!fits(algorithm)) return false;
  const auto digest = find_algorithm(algorithm, kind_)->digest;
  if (!key_) return equal_in_constant_time(hmac(digest(), secret_, text), signature);

  const std::string encoded = algorithm.starts_with("ES") ? ecdsa_der(signature, key_.get()) : std::string(signature);
  const auto context = own(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  EVP_PKEY_CTX* parameters = nullptr;
  const bool valid =
      EVP_DigestVerifyInit(context.get(), &parameters, digest ? digest() : nullptr, nullptr, key_.get()) == 1 &&
      (!algorithm.starts_with("PS") || EVP_PKEY_CTX_set_rsa_padding(parameters, RSA_PKCS1_PSS_PADDING) == 1) &&
      EVP_DigestVerify(context.get(), bytes_of(encoded), encoded.size(), bytes_of(text), text.size()) == 1;
  ERR_clear_error();
  return valid;
}

std::string hmac_sha256(std::string_view secret, std::string_view text) {
  return hmac(EVP_sha256(), secret, text);
}

std::string sha256(std::string_view text) {
  std::string digest(32, '\0');
  if (!SHA256(bytes_of(text), text.size(), reinterpret_cast<unsigned char*>(digest.data()))) throw std::bad_alloc();
  return digest;
}

std::uint64_t fingerprint_of(std::string_view key) {
  return stable_hash(sha256(key));
}

bool equal_in_constant_time(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace ramen
