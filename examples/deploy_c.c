// Score two hosts with the source that deploy_c.sh exports.
#include <stdio.h>

#include "traffic.h"

int main(void) {
    const char *problem = traffic_self_check();
    if (problem) {
        fprintf(stderr, "%s\n", problem);
        return 1;
    }
    const traffic_row hosts[] = {
        {.requests = 80, .bytes_out = 10000, .post_rate = 0.1, .protocol = "https"},
        {.requests = 80, .bytes_out = 9000000, .post_rate = 0.1, .protocol = "https"},
    };
    double scores[2];
    traffic_score_batch(hosts, 2, scores);
    for (int host = 0; host < 2; host++)
        printf("score %.3f, %s\n", scores[host], scores[host] > TRAFFIC_THRESHOLD ? "anomaly" : "normal");
    return 0;
}
