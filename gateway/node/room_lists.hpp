#pragma once

#include "gateway/access/gate.hpp"
#include "gateway/node/users.hpp"

namespace ramen {

struct RoomListRequest {
  std::string user;
  Admission admission;
  std::size_t offset = 0;
  std::size_t limit = 0;
  bool with_token_rooms = false;  ///< Those that its token names count as granted.
};

struct RoomList {
  std::vector<RoomSummary> rooms;  ///< The most recent first.
  bool has_more = false;
};

/// One loop's way to the rooms that a user is granted or has a mark in, and may still read.
class RoomLists {
 public:
  RoomLists(Store& store, Users& users) : store_(store), users_(users) {}

  void read(const RoomListRequest& request, Done<RoomList> done);

 private:
  void add_last_posts(RoomList page, const std::shared_ptr<Account>& account, const Done<RoomList>& done);

  Store& store_;
  Users& users_;
};

}  // namespace ramen
