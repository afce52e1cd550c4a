// Fair queuing of jobs and tasks.
#include "scheduler/backlog.h"

#include <algorithm>

#include "scheduler/planner.h"

namespace ecsm::server {
namespace {

// Roughly, for any hash. It only apportions a turn's real time among the shares in it.
constexpr Nanos kTimeToHashAByte{1};

double OverWeight(Nanos time, const TimeAccount& account) {
  return static_cast<double>(time.count()) /
         std::max(account.weight.load(std::memory_order_relaxed), 1);
}

}  // namespace

void Backlog::Push(const Delivery& delivery) {
  TimeAccount& account = *delivery.share->account;
  Claimant& claimant = claimants_[&account];
  if (!claimant.account) claimant.account = delivery.share->account;
  if (account.owed_nanos.load(std::memory_order_relaxed) > 0) {
    Advance(claimant, Nanos(account.owed_nanos.exchange(0, std::memory_order_relaxed)));
  }
  // Neither a share nor a queue earns credit by idling.
  if (!claimant.waits()) {
    account.served = std::max(account.served, virtual_time_);
    claimant.place = line_.emplace(account.served, &claimant);
  }
  Claimant::Level& level = claimant.LevelOf(delivery.kind.priority());
  Queue& queue = QueueOf(claimant, delivery.kind);
  if (queue.work.size() == 0) {
    queue.served = std::max(queue.served, level.virtual_time);
    queue.place = queue.gathering.queues.insert(queue.gathering.queues.end(), &queue);
  }
  queue.work.Append(delivery.work);
  level.waiting += delivery.work.size();
  Resize(queue.gathering, delivery.work.size(), delivery.grain);
}

Backlog::Queue& Backlog::QueueOf(Claimant& claimant, WorkKind kind) {
  const auto found = std::ranges::find(claimant.queues, kind, &Queue::kind);
  if (found != claimant.queues.end()) return *found;
  // An idle queue is kept only to remember that it is ahead of the others.
  claimant.queues.remove_if([&](const Queue& queue) {
    return queue.work.size() == 0 && queue.running == 0 &&
           queue.served <= claimant.LevelOf(queue.kind.priority()).virtual_time;
  });
  return claimant.queues.emplace_back(Queue{claimant, kind, gatherings_[kind.number()]});
}

Backlog::Head Backlog::Next() {
  Claimant& claimant = *line_.begin()->second;
  const bool bulk = claimant.LevelOf(Priority::kInteractive).waiting == 0 ||
                    (claimant.LevelOf(Priority::kBulk).waiting > 0 &&
                     claimant.bulk_passed_over >= kLongestBulkWait);
  const Priority priority = bulk ? Priority::kBulk : Priority::kInteractive;
  next_ = nullptr;
  for (Queue& queue : claimant.queues) {
    if (queue.work.size() == 0 || queue.kind.priority() != priority) continue;
    if (next_ == nullptr || queue.served < next_->served) next_ = &queue;
  }
  return {next_->work.front(), next_->kind, next_->gathering.size, next_->gathering.grain};
}

void Backlog::Take(int most, Nanos each, Turn& turn) {
  Queue& leader = *next_;
  virtual_time_ = std::max(virtual_time_, leader.claimant.account->served);
  leader.claimant.LevelOf(leader.kind.priority()).virtual_time = leader.served;
  if (leader.kind.priority() == Priority::kBulk) leader.claimant.bulk_passed_over = Nanos(0);

  size_t bytes = kBytesToATurn;
  if (leader.work.bytes() > bytes) {
    bytes = std::max(bytes, static_cast<Job&>(leader.work.front()).bytes_to_hash);
  }
  const auto take_from = [&](Queue& queue) {
    const WorkList work = queue.work.TakeFront(most, bytes);
    most -= work.size();
    bytes -= work.bytes();
    if (work.size() > 0) TakeFrom(queue, work, each, turn);
  };
  take_from(leader);

  // A share that is a slice ahead stays out, or it could live on the turns of others.
  std::list<Queue*>& queues = leader.gathering.queues;
  for (size_t looks = std::min(queues.size(), Engine::kFullBatch); looks > 0 && most > 0; --looks) {
    Queue& queue = *queues.front();
    queues.splice(queues.end(), queues, queues.begin());
    const TimeAccount& account = *queue.claimant.account;
    if (&queue != &leader && account.served < virtual_time_ + OverWeight(kSlice, account)) {
      take_from(queue);
    }
  }
}

// Keeps the books on `work`, which has just left `queue`.
void Backlog::TakeFrom(Queue& queue, const WorkList& work, Nanos each, Turn& turn) {
  Claimant& claimant = queue.claimant;
  if (queue.work.size() == 0) queue.gathering.queues.erase(queue.place);
  Resize(queue.gathering, -work.size(), queue.gathering.grain);
  claimant.LevelOf(queue.kind.priority()).waiting -= work.size();
  if (!claimant.waits()) line_.erase(claimant.place);
  ++queue.running;
  ++claimant.running;
  const Nanos estimate = each * work.size() + kTimeToHashAByte * work.bytes();
  Charge(queue, estimate);
  turn.push_back({&queue, claimant.account.get(), work, estimate});
}

void Backlog::Settle(Turn& turn) {
  for (const Portion& portion : turn) {
    Claimant& claimant = portion.queue->claimant;
    Charge(*portion.queue, portion.cost - portion.estimate);
    --portion.queue->running;
    if (--claimant.running == 0 && !claimant.waits()) claimants_.erase(portion.account);
  }
  turn.clear();
}

void Backlog::Resize(Gathering& gathering, int change, int grain) {
  demand_ -= gathering.demand();
  gathering.size += change;
  gathering.grain = grain;
  demand_ += gathering.demand();
}

void Backlog::Charge(Queue& queue, Nanos time) {
  Claimant& claimant = queue.claimant;
  queue.served += time;
  if (queue.kind.priority() == Priority::kInteractive &&
      claimant.LevelOf(Priority::kBulk).waiting > 0) {
    claimant.bulk_passed_over += time;
  }
  Advance(claimant, time);
}

void Backlog::Advance(Claimant& claimant, Nanos time) {
  TimeAccount& account = *claimant.account;
  account.served += OverWeight(time, account);
  if (!claimant.waits()) return;
  Line::node_type node = line_.extract(claimant.place);
  node.key() = account.served;
  claimant.place = line_.insert(std::move(node));
}

}  // namespace ecsm::server
