package programs;

import ramen.client.RamenClient;

/** Connects in the background, before its first stream and after one. */
public final class StartInBackground {
  private StartInBackground() {
  }

  public static void main(String[] args) throws Exception {
    RamenClient client = RamenClient.builder(args[0]).user("alice").build();
    for (int round = 0; round < 2; round++) {
      client.enterBackground();
      client.connect();
      client.networkChanged();
      client.disconnect();
      client.connect();
      client.subscribe("news").get();
      System.out.println(client.getState());
      client.enterForeground();
      Wait.untilOpen(client);
      client.close();
    }
  }
}
