// What a listener without credentials serves: a few paths, to GET and HEAD.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "doors/http/handler.h"
#include "support/background.h"

namespace ecsm::server {

struct Page {
  // One `*` may stand for any text, which the two functions are given.
  std::string path;
  // Asked first, if set. It runs on the listener's thread, so it must be quick.
  std::function<std::optional<HttpResponse>(std::string_view star)> at_once = nullptr;
  // Asked if that gave nothing. It may block, on threads that no other page uses.
  std::function<HttpResponse(std::string_view star)> slowly = nullptr;
  int threads = 1;
};

class Pages {
 public:
  // Call it before the listener starts.
  void Add(Page page);
  // The pages must outlive the listener.
  HttpRouter Router();

 private:
  class Handler;
  struct Served {
    Page page;
    std::unique_ptr<TaskQueue> queue;
  };

  std::list<Served> pages_;
};

}  // namespace ecsm::server
