// The tags on a completion queue.
#pragma once

namespace ecsm::server {

class Event {
 public:
  virtual void Fire(bool ok) = 0;

 protected:
  ~Event() = default;
};

template <typename Owner, void (Owner::*kHandler)(bool)>
class EventOf final : public Event {
 public:
  explicit EventOf(Owner* owner) : owner_(owner) {}
  void* tag() { return static_cast<Event*>(this); }
  void Fire(bool ok) override { (owner_->*kHandler)(ok); }

 private:
  Owner* owner_;
};

}  // namespace ecsm::server
