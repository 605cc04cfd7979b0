#pragma once

#include <openssl/bn.h>

#include <memory>
#include <string_view>

/// Adapters to OpenSSL's C interface.
namespace ramen::openssl {

template <class T>
std::unique_ptr<T, void (*)(T*)> own(T* pointer, void (*release)(T*)) {
  return {pointer, release};
}

inline const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

inline BIGNUM* big_number(std::string_view bytes) {
  return BN_bin2bn(bytes_of(bytes), static_cast<int>(bytes.size()), nullptr);
}

}  // namespace ramen::openssl
