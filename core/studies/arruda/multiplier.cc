// The split methods cut a b into terms c B^position, and compute their sum over B^h. A term that
// starts below limb h is cleared there by Montgomery's quotient, and one that ends above limb n + h
// is shortened by Barrett's.
#include "arruda/multiplier.h"

namespace ecsm::studies::arruda {
namespace {

using enum Algorithm;

mpz_class Power(size_t limbs) { return mpz_class(1) << 64 * limbs; }

std::vector<mp_limb_t> LimbsOf(const mpz_class& x, size_t count) {
  std::vector<mp_limb_t> limbs(count);
  WriteWords(x, limbs);
  return limbs;
}

// Part i of `parts`, as its first limb and its length.
std::pair<size_t, size_t> PartOf(size_t size, size_t i, size_t parts) {
  return {size * i / parts, size * (i + 1) / parts - size * i / parts};
}

}  // namespace

Multiplier::Multiplier(const mpz_class& modulus, const Method& method)
    : method_(method), given_modulus_(modulus), spaces_(method.threads) {
  const bool splits = method.algorithm >= kBipartite;
  const size_t multiple = splits ? method.blocks : 1;
  n_ = (mpz_size(modulus.get_mpz_t()) + multiple - 1) / multiple * multiple;
  h_ = n_ / 2;
  const mpz_class scaled = modulus * ((Power(n_) / modulus - 1) | 1);
  modulus_ = LimbsOf(scaled, n_);
  mu_ = LimbsOf(-InverseModulo(scaled, Power(n_)), n_);
  nu_ = LimbsOf(Power(2 * n_) / scaled, n_ + 1);
  radix_ = Power(splits ? h_ : method.algorithm == kDivision ? 0 : n_);
  radix_inverse_ = InverseModulo(radix_, modulus);
  AssignTasks();
}

// The dearest task first, each to the thread with the least to do.
void Multiplier::AssignTasks() {
  const int k = method_.blocks;
  std::vector<int> costs = {1, 1};
  if (method_.algorithm == kTripartite) costs = {3, 3, 1};
  if (method_.algorithm >= kMultipartiteV1) {
    costs.resize(2 * k - 1);
    for (int d = 0; d < 2 * k - 1; ++d) {
      // In products of two blocks. The quotient has t blocks, and only v1 multiplies it by N.
      const int distance = std::abs(d - (k - 1));
      const int t = std::max(0, distance - k / 2 + 1);
      costs[d] = k - distance + t * t + (method_.algorithm == kMultipartiteV1 ? t * k : 0);
    }
  }
  tasks_.resize(method_.threads);
  std::vector<int> loads(method_.threads);
  for (size_t i = 0; i < costs.size(); ++i) {
    const auto dearest = std::ranges::max_element(costs);
    const auto idlest = std::ranges::min_element(loads);
    tasks_[idlest - loads.begin()].push_back(static_cast<int>(dearest - costs.begin()));
    *idlest += std::exchange(*dearest, 0);
  }
}

void Multiplier::Encode(Limbs out, const mpz_class& x) const {
  WriteWords(x * radix_ % given_modulus_, out);
}

mpz_class Multiplier::Decode(LimbView x) const {
  return IntegerOf(x) * radix_inverse_ % given_modulus_;
}

void Multiplier::Multiply(Limbs out, LimbView a, LimbView b, Crew& crew) {
  const Algorithm algorithm = method_.algorithm;
  const bool sliced_halves = algorithm == kBipartite && method_.threads == 4;
  const Limbs result = algorithm == kDivision         ? Division(a, b)
                       : algorithm == kWordMontgomery ? WordMontgomery(a, b)
                       : algorithm == kMontgomery     ? Montgomery(a, b, crew)
                       : algorithm == kMultipartiteV2 ? MultipartiteV2(a, b, crew)
                       : sliced_halves                ? SlicedBipartite(a, b, crew)
                                                      : IndependentTasks(a, b, crew);
  while (result[n_] != 0 || mpn_cmp(result.data(), modulus_.data(), ssize(modulus_)) >= 0) {
    SubtractFrom(result, modulus_);
  }
  std::copy_n(result.begin(), n_, out.begin());
}

Limbs Multiplier::Division(LimbView a, LimbView b) {
  Workspace& space = spaces_[0];
  const Limbs c = Product(space.product, a, b);
  mpn_tdiv_qr(space.quotient.data(), space.sum.data(), 0, c.data(), ssize(c), modulus_.data(),
              ssize(modulus_));
  space.sum[n_] = 0;
  return space.sum(0, n_ + 1);
}

Limbs Multiplier::WordMontgomery(LimbView a, LimbView b) {
  Buffer& c = spaces_[0].product;
  mpn_mul_n(c.data(), a.data(), b.data(), ssize(a));
  // Each step clears limb i, which then keeps the carry that belongs to limb n + i.
  for (size_t i = 0; i < n_; ++i) {
    c[i] = mpn_addmul_1(&c[i], modulus_.data(), ssize(modulus_), c[i] * mu_[0]);
  }
  c[2 * n_] = mpn_add_n(&c[n_], &c[n_], c.data(), ssize(modulus_));
  return c(n_, n_ + 1);
}

// The threads are shared out among the products, and each takes a slice of the first factor.
void Multiplier::Slice(std::initializer_list<SlicedProduct> products, Crew& crew) {
  const size_t slices = crew.size() / products.size();
  crew.Run([&](int thread) {
    const auto& [out, a, b] = products.begin()[thread / slices];
    const auto [first, count] = PartOf(a.size(), thread % slices, slices);
    if (count > 0) Product(spaces_[thread].product, a.subspan(first, count), b, out.size() - first);
  });
  for (int thread = 0; thread < crew.size(); ++thread) {
    const auto& [out, a, b] = products.begin()[thread / slices];
    const auto [first, count] = PartOf(a.size(), thread % slices, slices);
    if (thread % slices == 0) std::ranges::fill(out, 0);
    if (count > 0) AddTo(out.subspan(first), spaces_[thread].product(0, count + b.size()));
  }
}

Limbs Multiplier::Montgomery(LimbView a, LimbView b, Crew& crew) {
  const Limbs c = shared_[0](0, 2 * n_);
  const Limbs q = shared_[1](0, n_);
  const Limbs sum = shared_[2](0, 2 * n_ + 1);
  Slice({{c, a, b}}, crew);
  Slice({{q, c.first(n_), mu_}}, crew);
  Slice({{sum, q, modulus_}}, crew);
  AddTo(sum, c);
  return sum.subspan(n_);
}

Limbs Multiplier::SlicedBipartite(LimbView a, LimbView b, Crew& crew) {
  const Limbs low = shared_[0](0, n_ + h_ + 1);
  const Limbs high = shared_[1](0, n_ + h_);
  Slice({{low, a, b.first(h_)}, {high, a, b.subspan(h_)}}, crew);
  const Limbs low_quotient = shared_[2](0, h_);
  const Limbs high_quotient = shared_[3](0, 2 * h_ + 2);  // In its upper half.
  Slice({{low_quotient, low.first(h_), mu_},
         {high_quotient, high.subspan(n_ - 1), LimbView(nu_).subspan(h_)}},
        crew);
  const Limbs sum = shared_[4](0, n_ + h_ + 1);
  const Limbs excess = shared_[5](0, n_ + 1);
  Slice({{sum, modulus_, low_quotient}, {excess, modulus_, high_quotient.subspan(h_ + 1)}}, crew);
  AddTo(sum, low);
  AddTo(sum.subspan(h_), high);
  SubtractFrom(sum.subspan(h_), excess);
  return sum.subspan(h_);
}

// The q for which (c + q N) B^position is a multiple of B^h. Empty if no reduction is needed.
LimbView Multiplier::LowQuotient(LimbView c, size_t position, Buffer& buffer) const {
  return position < h_ ? Product(buffer, c, mu_, h_ - position) : LimbView();
}

// A q a little below c B^(position - h) / N. Empty likewise. In: c ends with a limb for carries.
LimbView Multiplier::HighQuotient(LimbView c, size_t position, Buffer& buffer) const {
  const size_t end = position + c.size() - 1;
  if (end <= n_ + h_) return {};
  const size_t t = end - n_ - h_;
  const LimbView top = c.last(std::min(t + 2, c.size()));
  return Product(buffer, top, LimbView(nu_).last(t + 1)).subspan(top.size() - 1, t + 1);
}

// space.sum += c B^(position - h) mod N, less a few subtractions. The sum has n + 1 limbs.
void Multiplier::AddReduced(LimbView c, size_t position, Workspace& space) const {
  const Limbs sum = space.sum(0, n_ + 1);
  if (const LimbView q = LowQuotient(c, position, space.quotient); !q.empty()) {
    Product(space.product, modulus_, q);
    space.product[n_ + q.size()] = 0;
    AddTo(space.product(0, n_ + q.size() + 1), c);
    return AddTo(sum, space.product(q.size(), n_ + 1));
  }
  AddTo(sum.subspan(position - h_), c);
  if (const LimbView q = HighQuotient(c, position, space.quotient); !q.empty()) {
    SubtractFrom(sum, Product(space.product, modulus_, q));
  }
}

// The sum of a_i b_j over i + j = d.
Limbs Multiplier::Diagonal(int d, LimbView a, LimbView b, Workspace& space) const {
  const int k = method_.blocks;
  const size_t z = n_ / k;
  const Limbs c = space.term.Zeros(2 * z + 1);
  for (int i = std::max(0, d - k + 1); i <= std::min(d, k - 1); ++i) {
    AddTo(c, Product(space.product, a.subspan(i * z, z), b.subspan((d - i) * z, z)));
  }
  return c;
}

void Multiplier::RunTask(int task, LimbView a, LimbView b, Workspace& space) const {
  const auto term = [&](LimbView x, LimbView y) {
    const size_t size = Product(space.term, x, y).size();
    space.term[size] = 0;
    return space.term(0, size + 1);
  };
  if (method_.algorithm == kMultipartiteV1) {
    AddReduced(Diagonal(task, a, b, space), task * n_ / method_.blocks, space);
  } else if (method_.algorithm == kBipartite) {
    AddReduced(term(a, b.subspan(task * h_, h_)), task * h_, space);
  } else if (task < 2) {
    // Karatsuba's middle term is less the other two. Their own threads subtract them.
    const LimbView c = term(a.subspan(task * h_, h_), b.subspan(task * h_, h_));
    AddReduced(c, task * n_, space);
    SubtractFrom(space.sum(0, n_ + 1), c);
  } else {
    const auto halves_added = [&](LimbView x, Buffer& buffer) {
      buffer[h_] = mpn_add_n(buffer.data(), x.data(), &x[h_], static_cast<mp_size_t>(h_));
      return buffer(0, h_ + 1);
    };
    AddTo(space.sum(0, n_ + 1),
          term(halves_added(a, space.product), halves_added(b, space.quotient)));
  }
}

Limbs Multiplier::IndependentTasks(LimbView a, LimbView b, Crew& crew) {
  crew.Run([this, a, b](int thread) {
    spaces_[thread].sum.Zeros(n_ + 1);
    for (const int task : tasks_[thread]) RunTask(task, a, b, spaces_[thread]);
  });
  const Limbs sum = spaces_[0].sum(0, n_ + 1);
  for (Workspace& space : std::span(spaces_).subspan(1)) AddTo(sum, space.sum(0, n_ + 1));
  return sum;
}

Limbs Multiplier::MultipartiteV2(LimbView a, LimbView b, Crew& crew) {
  const size_t size = n_ + h_ + 1;  // Higher limbs cancel.
  crew.Run([this, a, b, size](int thread) {
    Workspace& space = spaces_[thread];
    const Limbs sum = space.sum.Zeros(size);
    const Limbs q = space.quotient_sum.Zeros(n_ + 1);
    for (const int d : tasks_[thread]) {
      const size_t position = d * n_ / method_.blocks;
      const LimbView c = Diagonal(d, a, b, space);
      AddTo(sum.subspan(position), c);
      AddTo(q.subspan(std::min(position, h_)), LowQuotient(c, position, space.quotient));
      SubtractFrom(q.subspan(h_), HighQuotient(c, position, space.quotient));
    }
  });
  const Limbs sum = spaces_[0].sum(0, size);
  const Limbs q = spaces_[0].quotient_sum(0, n_ + 1);
  for (Workspace& space : std::span(spaces_).subspan(1)) {
    AddTo(sum, space.sum(0, size));
    AddTo(q, space.quotient_sum(0, n_ + 1));
  }
  const bool negative = q.back() >> 63 != 0;
  if (negative) mpn_neg(q.data(), q.data(), ssize(q));
  const Limbs product = shared_[0](0, size);
  Slice({{product, q, modulus_}}, crew);
  negative ? SubtractFrom(sum, product) : AddTo(sum, product);
  return sum.subspan(h_);
}

}  // namespace ecsm::studies::arruda
