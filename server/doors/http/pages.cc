#include "doors/http/pages.h"

namespace ecsm::server {
namespace {

constexpr size_t kMaxWaitingForPage = 256;

// What the pattern's star stands for, if the path matches.
std::optional<std::string_view> MatchPath(std::string_view pattern, std::string_view path) {
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos) {
    return path == pattern ? std::optional<std::string_view>("") : std::nullopt;
  }
  if (path.size() + 1 < pattern.size() || !path.starts_with(pattern.substr(0, star)) ||
      !path.ends_with(pattern.substr(star + 1))) {
    return std::nullopt;
  }
  return path.substr(star, path.size() + 1 - pattern.size());
}

}  // namespace

class Pages::Handler final : public HttpHandler {
 public:
  Handler(Pages& pages, HttpLink& link) : pages_(pages), link_(link) {}

  void Handle() override {
    const HttpRequest& request = link_.request();
    for (Served& served : pages_.pages_) {
      const std::optional<std::string_view> star = MatchPath(served.page.path, request.path);
      if (!star) continue;
      if (request.method == "GET" || request.method == "HEAD") return Serve(served, *star);
      HttpResponse refusal = Word(405, "this page takes only GET and HEAD");
      refusal.headers = {{"Allow", "GET, HEAD"}};
      return link_.Respond(std::move(refusal));
    }
    link_.Respond(Word(404, "there is no such page"));
  }

  HttpResponse Word(int status, std::string_view cause) const override {
    return PlainRefusal(status, cause);
  }

 private:
  void Serve(Served& served, std::string_view star) {
    const Page& page = served.page;
    if (std::optional<HttpResponse> answer = page.at_once ? page.at_once(star) : std::nullopt) {
      return link_.Respond(*std::move(answer));
    }
    const bool queued = served.queue->Post([this, &page, star] {
      link_.Respond(link_.cancellation().ReasonToDrop(Clock::now()) ? Busy() : page.slowly(star));
    });
    if (!queued) link_.Respond(Busy());
  }

  HttpResponse Busy() const { return Word(503, "too many requests are waiting for this page"); }

  Pages& pages_;
  HttpLink& link_;
};

void Pages::Add(Page page) {
  auto queue =
      page.slowly ? std::make_unique<TaskQueue>(page.threads, kMaxWaitingForPage) : nullptr;
  pages_.push_back({std::move(page), std::move(queue)});
}

HttpRouter Pages::Router() {
  return [this](HttpLink& link) { return std::make_unique<Handler>(*this, link); };
}

}  // namespace ecsm::server
