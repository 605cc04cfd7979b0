#pragma once

#include <string>

#include "core/error.hpp"
#include "core/fates.hpp"

namespace ramen {

/// What became of the one message that was asked for, which must be known.
std::string fate_answer(const Fates& fates);

/// `{"messages":[…],"next":…,"known_since":…}`
std::string fates_answer(const Fates& fates);

/// The 404 for the message that was asked for.
Error unknown_message(const Fates& fates);

// For a look-up that names no recipient.
std::string recipients_answer(const RecipientSearch& recipients);
Error unknown_message(const MessageId& id);

}  // namespace ramen
