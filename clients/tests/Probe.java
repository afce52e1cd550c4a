import ecsm.v1.CryptoServiceGrpc;
import ecsm.v1.Curve;
import ecsm.v1.GenerateKeyRequest;
import java.time.Duration;

/** The Java example's connection. See test_examples.py. */
class Probe {
  public static void main(String[] args) throws Exception {
    var crypto = CryptoServiceGrpc.newBlockingStub(example.Channels.connect());
    var request = GenerateKeyRequest.newBuilder().setCurve(Curve.CURVE_P521).build();
    for (int left = 10; left > 0; left -= System.in.available() > 0 ? 1 : 0) {
      crypto.withDeadlineAfter(Duration.ofSeconds(30)).generateKey(request);
      Thread.sleep(20);
    }
  }
}
