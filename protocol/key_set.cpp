#include "protocol/key_set.hpp"

#include <fmt/core.h>
#include <openssl/core_names.h>
#include <openssl/param_build.h>
#include <openssl/x509.h>

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "core/text.hpp"
#include "protocol/base64.hpp"
#include "protocol/openssl.hpp"

namespace ramen {
namespace {

using openssl::own;

/// Providers write an absent member as `null` or `""` too.
std::string jwk_text(const nlohmann::json& jwk, const char* name) {
  return jwk.contains(name) && jwk[name].is_string() ? jwk[name].get<std::string>() : "";
}

std::string jwk_bytes(const nlohmann::json& jwk, const char* name) {
  return decode_base64(jwk_text(jwk, name)).value_or("");
}

EVP_PKEY* build_key(const char* type, OSSL_PARAM_BLD* builder) {
  const auto parameters = own(OSSL_PARAM_BLD_to_param(builder), OSSL_PARAM_free);
  const auto context = own(EVP_PKEY_CTX_new_from_name(nullptr, type, nullptr), EVP_PKEY_CTX_free);
  EVP_PKEY* key = nullptr;
  if (EVP_PKEY_fromdata_init(context.get()) == 1)
    EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_PUBLIC_KEY, parameters.get());
  return key;
}

EVP_PKEY* rsa_key(const nlohmann::json& jwk) {
  const auto n = own(openssl::big_number(jwk_bytes(jwk, "n")), BN_free);
  const auto e = own(openssl::big_number(jwk_bytes(jwk, "e")), BN_free);
  const auto builder = own(OSSL_PARAM_BLD_new(), OSSL_PARAM_BLD_free);
  OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_N, n.get());
  OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_E, e.get());
  return BN_is_odd(e.get()) ? build_key("RSA", builder.get()) : nullptr;
}

EVP_PKEY* ec_key(const nlohmann::json& jwk) {
  const std::string curve = jwk_text(jwk, "crv");
  const std::size_t width = curve == "P-521" ? 66 : curve == "P-384" ? 48 : 32;
  // Providers that write a coordinate as a big integer drop its leading zeros, or add one for the sign.
  std::string point = "\x04";
  for (const char* name : {"x", "y"}) {
    std::string number = jwk_bytes(jwk, name);
    number.erase(0, number.find_first_not_of('\0'));
    point.append(width - std::min(width, number.size()), '\0').append(number);
  }
  const auto builder = own(OSSL_PARAM_BLD_new(), OSSL_PARAM_BLD_free);
  OSSL_PARAM_BLD_push_utf8_string(builder.get(), OSSL_PKEY_PARAM_GROUP_NAME, curve.c_str(), 0);
  OSSL_PARAM_BLD_push_octet_string(builder.get(), OSSL_PKEY_PARAM_PUB_KEY, point.data(), point.size());
  return build_key("EC", builder.get());
}

EVP_PKEY* edwards_key(const nlohmann::json& jwk) {
  const std::string x = jwk_bytes(jwk, "x");
  const std::string curve = jwk_text(jwk, "crv");
  if (curve != "Ed25519" && curve != "Ed448") return nullptr;
  return EVP_PKEY_new_raw_public_key(curve == "Ed448" ? EVP_PKEY_ED448 : EVP_PKEY_ED25519, nullptr,
                                     openssl::bytes_of(x), x.size());
}

EVP_PKEY* certified_key(const nlohmann::json& chain) {
  if (!chain.is_array() || chain.empty() || !chain[0].is_string()) return nullptr;
  const std::string der = decode_base64(chain[0].get_ref<const std::string&>()).value_or("");
  const unsigned char* bytes = openssl::bytes_of(der);
  return X509_get_pubkey(own(d2i_X509(nullptr, &bytes, static_cast<long>(der.size())), X509_free).get());
}

/// Null if it cannot be read.
EVP_PKEY* key_from_jwk(const nlohmann::json& jwk) {
  const std::string type = jwk_text(jwk, "kty");
  if (jwk_text(jwk, "n").empty() && jwk_text(jwk, "x").empty())
    return jwk.contains("x5c") ? certified_key(jwk["x5c"]) : nullptr;
  return type == "RSA" ? rsa_key(jwk) : type == "EC" ? ec_key(jwk) : type == "OKP" ? edwards_key(jwk) : nullptr;
}

}  // namespace

KeySet KeySet::parse(std::string_view json) {
  const auto whole = nlohmann::json::parse(json, nullptr, false);
  if (whole.contains("jwks_uri"))
    throw std::runtime_error("the answer is a provider's configuration; give the URL in its jwks_uri");
  if (!whole.contains("keys") || !whole["keys"].is_array())
    throw std::runtime_error("the answer is not a JSON Web Key Set");
  KeySet set;
  for (const auto& jwk : whole["keys"]) {
    const std::string id = jwk_text(jwk, "kid");
    try {
      if (const std::string use = jwk_text(jwk, "use"); !use.empty() && !equal_ignoring_case(use, "sig"))
        throw std::runtime_error(fmt::format("its use is {}", excerpt(use)));
      set.keys.emplace_back(key_from_jwk(jwk), id, jwk_text(jwk, "alg"));
    } catch (const std::runtime_error& error) {
      if (set.passed_over.size() < kib)
        set.passed_over += fmt::format("{}kid {}: {}", set.passed_over.empty() ? "" : "; ", excerpt(id), error.what());
    }
  }
  return set;
}

}  // namespace ramen
