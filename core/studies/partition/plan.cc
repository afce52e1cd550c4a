#include "partition/plan.h"

#include <algorithm>
#include <utility>

namespace ecsm::studies {
namespace {

using enum Step::Kind;

// A step, and the parts [first, last) that its result covers.
struct Node {
  int step, first, last;
};

class Planner {
 public:
  Planner(const Layout& layout, int length) : layout_(layout), length_(length) {}

  std::vector<Step> Build() && {
    // A hypercube interweaves as many jobs as it has ranks, each with the roles permuted, so that
    // the ranks which are done with one job join the others.
    const int together = layout_.topology == Topology::kHypercube ? layout_.ranks : 1;
    for (int job = 0; job < layout_.jobs; job += together) {
      std::vector<std::vector<Node>> jobs(std::min(together, layout_.jobs - job));
      for (int i = 0; i < std::ssize(jobs); ++i) jobs[i] = Parts(job + i);
      next_inner_rank_ = layout_.parts();
      while (jobs[0].size() > 1) {
        for (std::vector<Node>& nodes : jobs) nodes = Round(nodes);
      }
      for (const std::vector<Node>& nodes : jobs) {
        const Step& root = steps_[nodes[0].step];
        Append({kExport, root.rank, root.job, 0, 0, {nodes[0].step}});
      }
    }
    return std::move(steps_);
  }

 private:
  int Cut(int part) const { return part * length_ / layout_.parts(); }

  int Append(Step step) {
    for (const int input : step.inputs) steps_[input].reader = step.rank;
    steps_.push_back(std::move(step));
    return static_cast<int>(steps_.size()) - 1;
  }

  // The highest first.
  std::vector<Node> Parts(int job) {
    const bool permuted =
        layout_.topology == Topology::kHypercube || layout_.topology == Topology::kIndependent;
    std::vector<Node> nodes;
    for (int i = 0; i < layout_.parts(); ++i) {
      const int part = layout_.parts() - 1 - i;
      const int rank = permuted ? i ^ job % layout_.ranks : i;
      nodes.push_back({Append({kPart, rank, job, Cut(part), Cut(part + 1), {}}), part, part + 1});
    }
    return nodes;
  }

  std::vector<Node> Round(const std::vector<Node>& nodes) {
    std::vector<Node> joined;
    if (layout_.topology == Topology::kChain) {
      joined.assign(nodes.begin() + 1, nodes.end());
      joined[0] = Join(nodes[0], nodes[1], steps_[nodes[1].step].rank);
      return joined;
    }
    for (size_t i = 0; i < nodes.size(); i += 2) {
      const bool own_rank = layout_.topology == Topology::kTree;
      joined.push_back(
          Join(nodes[i], nodes[i + 1], own_rank ? next_inner_rank_++ : steps_[nodes[i].step].rank));
    }
    return joined;
  }

  // The width is that allotted to the low parts, not the length of their value as Wu prints it.
  Node Join(const Node& high, const Node& low, int rank) {
    const int job = steps_[high.step].job;
    const int shifted = Append({kShift, rank, job, Cut(low.first), Cut(low.last), {high.step}});
    return {Append({kAdd, rank, job, 0, 0, {shifted, low.step}}), low.first, high.last};
  }

  Layout layout_;
  int length_;
  int next_inner_rank_ = 0;
  std::vector<Step> steps_;
};

}  // namespace

int Layout::parts() const {
  if (topology == Topology::kIndependent) return 1;
  return topology == Topology::kTree ? (ranks + 1) / 2 : ranks;
}

Plan::Plan(const Layout& layout, int length)
    : layout(layout), steps(Planner(layout, length).Build()) {}

}  // namespace ecsm::studies
