export const TEST_NAME = /^test_|[._-](?:test|spec)s?$|(?<=[a-z])Tests?$/;

/** Whether a file is a test or a test's data, by its path as shown to people. */
export function isTest(name: string): boolean {
  const stem = name.slice(name.lastIndexOf('/') + 1).replace(/\.[^.]+$/, '');
  return (
    /(?:^|\/)(?:tests?|__tests__|spec|testdata|fixtures)\//.test(name) ||
    TEST_NAME.test(stem) ||
    /^(conftest|tests?)$/.test(stem)
  );
}
