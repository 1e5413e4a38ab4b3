package rollcall;

import com.netflix.eureka.registry.PeerAwareInstanceRegistry;
import com.netflix.eureka.registry.PeerAwareInstanceRegistryImpl;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpServletResponseWrapper;
import java.io.IOException;
import java.time.Instant;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.autoconfigure.context.PropertyPlaceholderAutoConfiguration;
import org.springframework.boot.tomcat.autoconfigure.servlet.TomcatServletWebServerAutoConfiguration;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.cloud.autoconfigure.RefreshAutoConfiguration;
import org.springframework.cloud.commons.util.UtilAutoConfiguration;
import org.springframework.cloud.netflix.eureka.EurekaClientAutoConfiguration;
import org.springframework.cloud.netflix.eureka.config.DiscoveryClientOptionalArgsConfiguration;
import org.springframework.cloud.netflix.eureka.server.EnableEurekaServer;
import org.springframework.cloud.netflix.eureka.server.EurekaServerAutoConfiguration;
import org.springframework.cloud.netflix.eureka.server.EurekaServerJerseyClientAutoConfiguration;
import org.springframework.cloud.netflix.eureka.server.event.EurekaServerStartedEvent;
import org.springframework.context.annotation.Bean;
import org.springframework.context.event.EventListener;
import org.springframework.core.Ordered;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.http.HttpStatus;

/** A standard Eureka server without the dashboard and actuators, plus a status page for probes. */
@EnableEurekaServer
@ImportAutoConfiguration({
  PropertyPlaceholderAutoConfiguration.class,
  TomcatServletWebServerAutoConfiguration.class,
  UtilAutoConfiguration.class,
  RefreshAutoConfiguration.class,
  DiscoveryClientOptionalArgsConfiguration.class,
  EurekaClientAutoConfiguration.class,
  EurekaServerAutoConfiguration.class,
  EurekaServerJerseyClientAutoConfiguration.class,
})
public class Launcher {
  private volatile boolean started;

  public static void main(String[] args) {
    // Environment variables may contain settings for another Spring application.
    var environment = new StandardEnvironment();
    environment.getPropertySources().remove("systemEnvironment");
    var application = new SpringApplication(Launcher.class);
    application.setEnvironment(environment);
    application.run(args);
  }

  @EventListener(EurekaServerStartedEvent.class)
  public void onStarted() {
    started = true;
  }

  /** Real clients parse error bodies, so this writes Spring's JSON without starting MVC. */
  @Bean
  FilterRegistrationBean<Filter> errorBodies() {
    var bodies = new FilterRegistrationBean<Filter>((request, response, chain) ->
        chain.doFilter(request, new HttpServletResponseWrapper((HttpServletResponse) response) {
          @Override
          public void sendError(int status, String message) throws IOException {
            setStatus(status);
            setContentType("application/json");
            getOutputStream().print(
                "{\"timestamp\":\"%s\",\"status\":%d,\"error\":\"%s\",\"path\":\"%s\"}".formatted(
                    Instant.now(), status, HttpStatus.valueOf(status).getReasonPhrase(),
                    ((HttpServletRequest) request).getRequestURI()));
          }
        }));
    bodies.setOrder(Ordered.HIGHEST_PRECEDENCE);
    return bodies;
  }

  /** A probe that fetched a listing would be slow, and would fill the caches that clients read. */
  @Bean
  FilterRegistrationBean<Filter> statusPage(PeerAwareInstanceRegistry peerAware) {
    var registry = (PeerAwareInstanceRegistryImpl) peerAware;
    var page = new FilterRegistrationBean<Filter>((_, response, _) ->
        response.getWriter().print(
            "{\"serving\":" + (started && registry.shouldAllowAccess(false))
            + ",\"counters\":{\"registrations\":" + registry.getLocalRegistrySize()
            + ",\"renewalsLastMinute\":" + registry.getNumOfRenewsInLastMin()
            + ",\"renewalThreshold\":" + registry.getNumOfRenewsPerMinThreshold()
            + ",\"selfPreserving\":" + (registry.isLeaseExpirationEnabled() ? 0 : 1) + "}}"));
    page.addUrlPatterns("/status");
    return page;
  }
}
