/** The client of Ramen Gateway for Android and the JVM. Start at {@link ramen.client.RamenClient}. */
package ramen.client;
