// The server's limits of time and memory, set lower than ecsmd's flags could set them.
#include "doors/http/http_server.h"

#include <sys/socket.h>

#include "absl/strings/str_cat.h"
#include "support/testing.h"

namespace ecsm::server {
namespace {

using std::chrono::milliseconds;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

// Answers with the method, the path and the body.
class Echo final : public HttpHandler {
 public:
  explicit Echo(HttpLink& link) : link_(link) {}
  void Handle() override {
    const HttpRequest& request = link_.request();
    link_.Respond(
        {.body = request.path == "/large"
                     ? std::string(32 << 20, 'x')
                     : absl::StrCat(Absl(request.method), request.path, Absl(request.body))});
  }
  HttpResponse Word(int status, std::string_view cause) const override {
    return PlainRefusal(status, cause);
  }

 private:
  HttpLink& link_;
};

class Http : public testing::Test {
 protected:
  Descriptor Send(const std::string& text) {
    if (!server_) {
      const auto router = [](HttpLink& link) { return std::make_unique<Echo>(link); };
      server_ = HttpServer::Start(options_, router, metrics_).value();
    }
    const SocketAddress address = server_->address().Resolve().value().front();
    Descriptor fd(socket(AF_INET, SOCK_STREAM, 0));
    EXPECT_EQ(connect(fd.get(), address.get(), address.size), 0);
    SendMore(fd, text);
    return fd;
  }

  static void SendMore(const Descriptor& fd, const std::string& text) {
    send(fd.get(), text.data(), text.size(), MSG_NOSIGNAL);
  }

  static std::string ReadToEnd(const Descriptor& fd) {
    std::string all;
    std::array<char, 4096> part;
    for (ssize_t size = 0; (size = read(fd.get(), part.data(), part.size())) > 0;) {
      all.append(part.data(), size);
    }
    return all;
  }

  double Sample(const std::string& name, const std::string& last_label) {
    for (const prometheus::MetricFamily& family : metrics_.Collect()) {
      for (const prometheus::ClientMetric& sample : family.metric) {
        if (family.name == name && sample.label.back().value == last_label)
          return sample.gauge.value;
      }
    }
    return -1;
  }
  double Refusals(const std::string& reason) { return Sample("ecsm_http_refusals_total", reason); }
  double Held() { return Sample("ecsm_http_transfer_bytes", "test"); }

  static void Await(const std::function<bool()>& condition) {
    const Clock::time_point end = Clock::now() + std::chrono::seconds(60);
    while (!condition()) {
      ASSERT_LT(Clock::now(), end);
      std::this_thread::sleep_for(milliseconds(2));
    }
  }

  HttpServer::Options options_{
      .name = "test", .address = {"127.0.0.1", 0}, .max_body_bytes = 1 << 20};
  HttpMetrics metrics_;
  std::unique_ptr<HttpServer> server_;
};

TEST_F(Http, AnswersPipelinedRequestsInOrderHoweverTheyAreCut) {
  const std::string requests =
      "LIST /a%2Fb?c HTTP/1.1\r\n\r\n"
      "PUT /second HTTP/1.1\r\nContent-Length: 2\r\n\r\n!!\r\n"
      "POST /third HTTP/1.1\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n"
      "1\r\n1\r\n2;x\r\n23\r\n0\r\nTrailer: t\r\n\r\n";
  for (const size_t piece : {size_t{1}, size_t{7}, requests.size()}) {
    const Descriptor fd = Send("");
    for (size_t at = 0; at < requests.size(); at += piece) {
      SendMore(fd, requests.substr(at, piece));
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    EXPECT_THAT(ReadToEnd(fd),
                testing::MatchesRegex(".*LIST/a/bHTTP.*PUT/second!!HTTP.*POST/third123"));
  }
}

TEST_F(Http, AsksForABodyThatWaitsToBeAskedFor) {
  const Descriptor fd = Send(
      "PUT / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 1\r\nConnection: close\r\n\r\n");
  std::string interim(25, ' ');
  ASSERT_EQ(recv(fd.get(), interim.data(), interim.size(), MSG_WAITALL), 25);
  EXPECT_EQ(interim, "HTTP/1.1 100 Continue\r\n\r\n");
  SendMore(fd, "x");
  EXPECT_THAT(ReadToEnd(fd), EndsWith("PUT/x"));
}

TEST_F(Http, TheDeadlineIsForTheWholeRequestHoweverSteadilyItArrives) {
  options_.request_time = milliseconds(100);
  const Descriptor fd = Send("PUT / HTTP/1.1\r\nContent-Length: 1000000\r\n\r\n");
  Await([&] {
    SendMore(fd, "x");
    return Refusals("deadline") == 1;
  });
  EXPECT_THAT(ReadToEnd(fd), StartsWith("HTTP/1.1 408"));
  Await([&] { return Held() == 0; });
}

TEST_F(Http, ClosesAnIdleConnection) {
  options_.idle_time = milliseconds(50);
  EXPECT_THAT(ReadToEnd(Send("GET /a HTTP/1.1\r\n\r\n")), EndsWith("GET/a"));
  EXPECT_EQ(Refusals("deadline"), 0);
}

TEST_F(Http, CutsOffAClientThatDoesNotRead) {
  options_.request_time = milliseconds(500);
  const Descriptor fd = Send("GET /large HTTP/1.1\r\n\r\n");
  Await([&] { return Refusals("deadline") == 1 && Held() == 0; });
  EXPECT_LT(ReadToEnd(fd).size(), 32 << 20);
}

TEST_F(Http, StalledUploadsGiveWayToANewOne) {
  options_.max_transfer_bytes = 2'500'000;
  const std::string header = "PUT / HTTP/1.0\r\nContent-Length: 1000000\r\n\r\n";
  const Descriptor oldest = Send(header);
  Await([&] { return Held() == 1e6; });
  const Descriptor older = Send(header);
  Await([&] { return Held() == 2e6; });
  const std::string body(1'000'000, 'x');
  EXPECT_THAT(ReadToEnd(Send(header + body)), StartsWith("HTTP/1.1 200"));
  EXPECT_EQ(ReadToEnd(oldest), "");
  EXPECT_EQ(Refusals("memory"), 1);
  SendMore(older, body);
  EXPECT_THAT(ReadToEnd(older), StartsWith("HTTP/1.1 200"));
}

TEST_F(Http, LimitsAChunkedBodyAndAChunksHeader) {
  const std::string header = "PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
  EXPECT_THAT(ReadToEnd(Send(header + "200000\r\n" + std::string(2 << 20, 'x'))),
              HasSubstr("over the limit of 1048576 bytes"));
  EXPECT_THAT(ReadToEnd(Send(header + "1;" + std::string(1 << 20, 'x'))), StartsWith("HTTP/1.1 4"));
}

TEST_F(Http, StopsAfterTheGraceThoughAnAnswerIsUnread) {
  options_.shutdown_grace = milliseconds(10);
  const Descriptor fd = Send("GET /large HTTP/1.1\r\n\r\n");
  Await([&] { return Held() > 0; });
  server_.reset();
  EXPECT_LT(ReadToEnd(fd).size(), 32 << 20);
}

}  // namespace
}  // namespace ecsm::server
