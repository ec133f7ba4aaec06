// Whether a sealed command tried to connect. Its output may not say, but the kernel counts for each network namespace.
import type { Launch } from '../process-tree';

/** In the command's temporary folder. */
export const COUNTERS_FILE = '.belay-net-counters';

/** Copies the counters out when the command ends, since its namespace goes with it. */
export function countingConnections(launch: Launch): Launch {
  const script = `"$@"; code=$?; command -p cat /proc/net/snmp >/tmp/${COUNTERS_FILE}; exit $code`;
  return { ...launch, file: '/bin/sh', args: ['-c', script, 'sh', launch.file, ...launch.args] };
}

/** `outside`: another machine or a name server. `loopback`: a port on which nothing listened. */
export function failedConnections(counters: string): { outside: boolean; loopback: boolean } {
  const count = (protocol: string, name: string): number => {
    const [names = [], values = []] = counters
      .split('\n')
      .filter((line) => line.startsWith(`${protocol}: `))
      .map((line) => line.split(' '));
    return Number(values[names.indexOf(name)] ?? 0);
  };
  return {
    outside: count('Ip', 'OutNoRoutes') + count('Udp', 'NoPorts') > 0,
    loopback: count('Tcp', 'AttemptFails') > 0,
  };
}
