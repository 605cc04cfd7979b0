#pragma once

#include "scene.hpp"

namespace ramen::test::simulation::cluster {

/// Revokes users and tokens through any gateway, and checks what each gateway knows of that.
class Revoker {
 public:
  explicit Revoker(const Scene& scene) : scene_(scene), timeline_(scene.timeline) {}

  void revoke();

  /// A gateway that says it is current knows each that was answered over a second ago, unless the store has lost it.
  void check_current() const;

  /// At rest: every gateway is current, and knows each that was answered and that any of them knows.
  void check_restored() const;

 private:
  struct Answered {
    Revocation revocation;
    Moment asked_at = 0;
    Time time;
  };

  static bool knows(const Gateway& gateway, const Revocation& revocation);

  const Scene& scene_;
  Timeline& timeline_;
  std::vector<Answered> answered_;
};

}  // namespace ramen::test::simulation::cluster
