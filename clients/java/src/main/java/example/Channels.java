package example;

import com.google.gson.Gson;
import com.google.gson.reflect.TypeToken;
import io.grpc.ChannelCredentials;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.TlsChannelCredentials;
import io.grpc.stub.MetadataUtils;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** Connects to the server that ECSM_TARGET names, with TLS if ECSM_CA_FILE is set. */
public final class Channels {
  public static ManagedChannel connect() throws IOException {
    String caFile = variable("ECSM_CA_FILE", "");
    ChannelCredentials credentials =
        caFile.isEmpty()
            ? InsecureChannelCredentials.create()
            : TlsChannelCredentials.newBuilder().trustManager(new File(caFile)).build();

    String token = variable("ECSM_TOKEN", "");
    var headers = new Metadata();
    if (!token.isEmpty()) {
      if (caFile.isEmpty()) throw new IllegalStateException("a token needs TLS; set ECSM_CA_FILE");
      headers.put(
          Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER), "Bearer " + token);
    }

    return Grpc.newChannelBuilder(variable("ECSM_TARGET", "127.0.0.1:50051"), credentials)
        .intercept(MetadataUtils.newAttachHeadersInterceptor(headers))
        .defaultServiceConfig(serviceConfig())
        // Drops a frozen replica, which a service config cannot do.
        .keepAliveTime(10, TimeUnit.SECONDS)
        .keepAliveTimeout(3, TimeUnit.SECONDS)
        .keepAliveWithoutCalls(true)
        .build();
  }

  private static String variable(String name, String fallback) {
    String value = System.getenv().getOrDefault(name, "").strip();
    return value.isEmpty() ? fallback : value;
  }

  private static Map<String, Object> serviceConfig() throws IOException {
    try (var json = Channels.class.getResourceAsStream("/service-config.json")) {
      var text = new InputStreamReader(json, StandardCharsets.UTF_8);
      return new Gson().fromJson(text, new TypeToken<Map<String, Object>>() {});
    }
  }
}
