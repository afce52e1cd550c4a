package example;

import com.google.protobuf.ByteString;
import ecsm.v1.CreateKeyRequest;
import ecsm.v1.CryptoServiceGrpc;
import ecsm.v1.Curve;
import ecsm.v1.GetKeyRequest;
import ecsm.v1.KeyPurpose;
import ecsm.v1.KeyRef;
import ecsm.v1.KeyServiceGrpc;
import ecsm.v1.SignRequest;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.security.KeyFactory;
import java.security.Signature;
import java.security.spec.X509EncodedKeySpec;
import java.time.Duration;
import java.util.Base64;
import java.util.HexFormat;

/** Signs with a stored key, making it if need be, and has Java itself check the signature. */
public final class Example {
  public static void main(String[] args) throws Exception {
    String name = args.length > 0 ? args[0] : "java-example";
    var message = ByteString.copyFromUtf8("hello");
    var channel = Channels.connect();
    // The deadline runs from here. A service sets it anew for each call.
    var deadline = Duration.ofSeconds(30);
    var keys = KeyServiceGrpc.newBlockingStub(channel).withDeadlineAfter(deadline);
    var crypto = CryptoServiceGrpc.newBlockingStub(channel).withDeadlineAfter(deadline);

    try {
      keys.createKey(
          CreateKeyRequest.newBuilder()
              .setName(name)
              .setCurve(Curve.CURVE_P256)
              .setPurpose(KeyPurpose.KEY_PURPOSE_SIGN)
              .build());
    } catch (StatusRuntimeException error) {
      if (error.getStatus().getCode() != Status.Code.ALREADY_EXISTS) throw error;
    }
    var stored = KeyRef.newBuilder().setName(name);
    var signed =
        crypto.sign(SignRequest.newBuilder().setStoredKey(stored).setMessage(message).build());
    byte[] signature = signed.getSignature().toByteArray();

    var key = keys.getKey(GetKeyRequest.newBuilder().setName(name).build()).getKey();
    String pem =
        key.getVersionsList().stream()
            .filter(version -> version.getVersion() == signed.getKeyVersion())
            .findAny()
            .orElseThrow()
            .getPublicKeyPem();
    byte[] der = Base64.getMimeDecoder().decode(pem.replaceAll("-----.*-----", ""));
    var verifier = Signature.getInstance("SHA256withECDSA");
    verifier.initVerify(KeyFactory.getInstance("EC").generatePublic(new X509EncodedKeySpec(der)));
    verifier.update(message.toByteArray());
    if (!verifier.verify(signature)) throw new IllegalStateException("the signature is wrong");
    System.out.printf(
        "Java verified %s from version %d of %s%n",
        HexFormat.of().formatHex(signature), signed.getKeyVersion(), name);
    channel.shutdown();
  }
}
