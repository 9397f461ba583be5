import { type ComponentType, type ReactElement, useEffect, useState } from 'react';
import { Loading } from './states.tsx';

/** A view whose code is fetched when it is first shown. React's `lazy` would keep the spinner for at least 300 ms. */
export function onDemand<Props extends object>(
  load: () => Promise<{ default: ComponentType<Props> }>,
): ComponentType<Props> {
  let fetched: ComponentType<Props> | undefined;
  // biome-ignore lint/correctness/noComponentHookFactories: like `lazy`, it is called once for each view
  return function OnDemand(props: Props): ReactElement {
    const [{ View, failure }, setOutcome] = useState<{ View?: typeof fetched; failure?: Error }>({ View: fetched });
    useEffect(() => {
      if (View) return;
      load().then(
        (code) => {
          fetched = code.default;
          setOutcome({ View: fetched });
        },
        (cause: Error) => setOutcome({ failure: cause }),
      );
    }, [View]);
    if (failure) throw failure;
    return View ? <View {...props} /> : <Loading />;
  };
}
