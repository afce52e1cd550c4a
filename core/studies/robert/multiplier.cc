#include "robert/multiplier.h"

#include <cstdlib>

namespace ecsm::studies::robert {
namespace {

// Right-to-left addition: a point goes to its digit's bucket, and is multiplied by it at the end.
class Buckets {
 public:
  Buckets(const Group& group, int width) : group_(group), count_(TableSize(width)) {}

  void Add(int digit, const Point& p) { group_.Add(buckets_[std::abs(digit) / 2], p, digit < 0); }

  // The sum of 2j + 1 times bucket j.
  Point Total() const {
    Point running;
    Point total;
    for (size_t j = count_ - 1; j > 0; --j) {
      group_.Add(running, buckets_[j], false);
      group_.Add(total, running, false);
    }
    group_.Shift(total, total, 1);
    group_.Add(total, running, false);
    group_.Add(total, buckets_[0], false);
    return total;
  }

 private:
  const Group& group_;
  size_t count_;
  std::array<Point, kMaxTablePoints> buckets_;
};

}  // namespace

// One thread's part in one multiplication.
class Multiplier::Worker {
 public:
  Worker(Multiplier& owner, int thread, Timeline* timeline)
      : owner_(owner),
        group_(*owner.curve_.group),
        width_(owner.method_.width),
        side_(owner.sides_[thread % owner.method_.side_count()]),
        thread_(thread),
        timeline_(timeline) {}

  void Begin(Activity activity) const {
    if (timeline_ != nullptr) timeline_->Begin(thread_, activity);
  }

  // Algorithm 1 or 2, on one side.
  void MultiplyAlone(const Number& k, const Point& p) {
    const Digits digits = SideDigits(k);
    Begin(Stepping());
    side_.sum = Sequential(digits, p);
  }

  // The left column of Algorithm 4.
  void Produce(const Point& p) {
    Begin(Stepping());
    const std::span<Point> points = side_.points;
    points[0] = p;
    for (int j = 1; j < std::ssize(points); ++j) {
      side_.halving ? group_.Halve(points[j], points[j - 1])
                    : group_.Shift(points[j], points[j - 1], 1);
      side_.channel.Publish(j + 1);
    }
  }

  // The right column.
  void Consume(const Number& k, const Point& p, const Crew& crew) {
    const Digits digits = SideDigits(k);
    Buckets buckets(group_, width_);
    side_.rescued = false;
    for (int j = 0, seen = 0; j < std::ssize(digits); ++j) {
      if (digits[j] == 0) continue;
      if (j >= seen) {
        Begin(Activity::kWaiting);
        seen = side_.channel.Obtain(j + 1, seen, crew);
        Begin(j < seen ? Activity::kAdding : Activity::kRescue);
      }
      if (j >= seen) {
        side_.rescued = true;
        side_.sum = Sequential(digits, p);
        return;
      }
      buckets.Add(digits[j], side_.points[j]);
    }
    Begin(Activity::kFinishing);
    side_.sum = buckets.Total();
  }

 private:
  Activity Stepping() const { return side_.halving ? Activity::kHalving : Activity::kDoubling; }

  // Digit j goes with the side's point j.
  Digits SideDigits(const Number& k) const {
    Begin(Activity::kRecoding);
    const StudyCurve& curve = owner_.curve_;
    const int l = owner_.halved_;
    Digits digits = Recode(l == 0 ? k : NumberOf((IntegerOf(k) << l) % curve.reference.order), 0,
                           curve.bits, width_);
    if (!side_.halving) return {digits.begin() + l, digits.end()};
    digits.resize(l);
    digits.push_back(0);
    std::ranges::reverse(digits);
    return digits;
  }

  Point Sequential(const Digits& digits, Point p) const {
    if (!side_.halving) return MulDigits(owner_.curve_, digits, width_, p);
    Buckets buckets(group_, width_);
    for (const int8_t digit : std::span(digits).subspan(1)) {
      group_.Halve(p, p);
      if (digit != 0) buckets.Add(digit, p);
    }
    return buckets.Total();
  }

  const Multiplier& owner_;
  const Group& group_;
  int width_;
  Side& side_;
  int thread_;
  Timeline* timeline_;
};

Multiplier::Multiplier(const StudyCurve& curve, const Method& method)
    : curve_(curve), method_(method) {
  const int digits = curve.bits + 1;
  halved_ = method.sides == Sides::kDoubling ? 0
            : method.sides == Sides::kHalving
                ? digits
                : std::clamp(static_cast<int>(method.halved_share * digits), 1, digits - 2);
  sides_[method.side_count() - 1].halving = method.sides != Sides::kDoubling;
  if (!method.pipelined) return;
  for (Side& side : std::span(sides_).first(method.side_count())) {
    side.points.resize(side.halving ? halved_ + 1 : digits - halved_);
  }
}

Coordinates Multiplier::Multiply(const Number& k, const Point& p, Crew& crew, Timeline* timeline) {
  const int side_count = method_.side_count();
  for (int i = 0; method_.pipelined && i < side_count; ++i) {
    const auto total = static_cast<int>(sides_[i].points.size());
    sides_[i].channel.Reset(method_.handover, total, static_cast<int>(method_.head_start * total));
  }
  const auto work = [&](int thread) {
    Worker worker(*this, thread, timeline);
    if (!method_.pipelined) {
      worker.MultiplyAlone(k, p);
    } else if (thread < side_count) {
      worker.Produce(p);
    } else {
      worker.Consume(k, p, crew);
    }
    worker.Begin(Activity::kIdle);
  };
  if (crew.size() == method_.threads()) {
    crew.Run(work);
  } else {
    const auto run_side = [&](int side) {
      if (timeline != nullptr) timeline->Rewind();
      crew.Run([&](int i) { work(2 * i + side); });
    };
    crew.ModelSideBySide([&] { run_side(0); }, [&] { run_side(1); });
    if (timeline != nullptr) timeline->Join();
  }

  const Worker caller(*this, 0, timeline);
  caller.Begin(Activity::kFinishing);
  if (side_count == 2) curve_.group->Add(sides_[0].sum, sides_[1].sum, false);
  const Coordinates product = curve_.group->Export(sides_[0].sum);
  caller.Begin(Activity::kIdle);
  return product;
}

}  // namespace ecsm::studies::robert
