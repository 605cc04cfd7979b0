#include "gateway/net/curl_transfer.hpp"

namespace ramen {

CurlTransfer::CurlTransfer(HttpCall call) : call_(std::move(call)) {
  CURL* curl = handle();
  call_.headers.emplace_back("Expect:");
  for (const auto& header : call_.headers) headers_.reset(curl_slist_append(headers_.release(), header.c_str()));
  curl_easy_setopt(curl, CURLOPT_URL, call_.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_PROXY, call_.proxy.c_str());
  curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, call_.on_data ? "identity" : "");
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers_.get());
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "ramen-gateway");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(call_.timeout.count()));
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, this);
  if (const char* file = std::getenv("SSL_CERT_FILE")) curl_easy_setopt(curl, CURLOPT_CAINFO, file);
  if (call_.body) {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(call_.body->size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call_.body->data());
  }
  if (call_.on_wait) {
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, this);
  }
}

std::size_t CurlTransfer::on_body(char* data, std::size_t, std::size_t size, void* self) {
  auto& transfer = *static_cast<CurlTransfer*>(self);
  if (transfer.call_.on_data && transfer.status() == 200) return transfer.call_.on_data({data, size}) ? size : 0;
  transfer.answer_.too_large = transfer.answer_.body.size() + size > transfer.call_.max_answer_bytes;
  if (transfer.answer_.too_large) return 0;
  transfer.answer_.body.append(data, size);
  return size;
}

int CurlTransfer::on_progress(void* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return static_cast<CurlTransfer*>(self)->call_.on_wait() ? 0 : 1;
}

int CurlTransfer::status() const {
  long status = 0;
  curl_easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &status);
  return static_cast<int>(status);
}

HttpAnswer CurlTransfer::take_answer(CURLcode result) {
  if (result != CURLE_OK && !answer_.too_large) {
    answer_.failure = curl_easy_strerror(result);
    return std::move(answer_);
  }
  if (answer_.too_large) answer_.failure = "the answer is over " + std::to_string(call_.max_answer_bytes) + " bytes";
  const char* content_type = nullptr;
  curl_off_t retry_after = 0;
  curl_easy_getinfo(handle(), CURLINFO_CONTENT_TYPE, &content_type);
  curl_easy_getinfo(handle(), CURLINFO_RETRY_AFTER, &retry_after);
  answer_.status = status();
  answer_.content_type = content_type ? content_type : "";
  answer_.retry_after = std::chrono::seconds(retry_after);
  return std::move(answer_);
}

}  // namespace ramen
