import { Alert, Burger, NavLink } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import { Component, type ReactElement, type ReactNode, useEffect, useRef } from 'react';
import { Link, Redirect, Route, Switch, useLocation } from 'wouter';
import { Empty, Notices, Page } from '../ui/index.ts';
import { Tools } from './header.tsx';
import classes from './layout.module.css';
import logo from './logo.svg';
import { pagesFor, SECTIONS } from './page-entries.ts';
import { To, useHref, useNode } from './place.tsx';
import { useWho } from './session.tsx';
import { t } from './texts.ts';

export function Layout(): ReactElement {
  const [isOpen, menu] = useDisclosure();
  const [place] = useLocation();
  const href = useHref();
  const node = useNode();
  const page = useRef<HTMLElement>(null);
  const shown = useRef(place);
  // As after a page load, the eye and the keyboard start from the top of a new page.
  useEffect(() => {
    if (shown.current === place) return;
    shown.current = place;
    page.current?.scrollTo(0, 0);
    if (!page.current?.contains(document.activeElement)) page.current?.focus();
  }, [place]);
  const pages = pagesFor(useWho().kind);
  const links = pages
    .flatMap(({ path, navigation }) => (navigation ? [{ path, ...navigation }] : []))
    .sort((one, other) => SECTIONS.indexOf(one.section) - SECTIONS.indexOf(other.section) || one.order - other.order);
  const current = links
    .filter(({ path }) => `${place}/`.startsWith(`${path}/`))
    .sort((one, other) => other.path.length - one.path.length)[0];
  return (
    <div className={classes.layout}>
      <header className={classes.header}>
        <a href="#page" className={classes.skip}>
          {t.skip}
        </a>
        <Burger className={classes.burger} size="sm" opened={isOpen} onClick={menu.toggle} aria-label={t.menu} />
        <Link href="/" className={classes.brand}>
          <img src={logo} alt="" width={28} height={28} />
          AOS-2
        </Link>
        <Tools />
      </header>
      <nav className={classes.navigation} aria-label={t.navigation} data-open={isOpen || undefined}>
        {links.map(({ path, label, icon: Icon, section }, index) => (
          <div key={path}>
            {links[index - 1]?.section !== section && <div className={classes.section}>{t.sections[section]}</div>}
            <NavLink
              component={Link}
              className={classes.link}
              href={href(path)}
              label={label}
              leftSection={<Icon size={18} stroke={1.6} />}
              aria-current={path === current?.path ? 'page' : undefined}
              onClick={menu.close}
            />
          </div>
        ))}
      </nav>
      <main ref={page} id="page" className={classes.page} tabIndex={-1}>
        {/* The key keeps one node's answers and half-filled forms from showing under another's name. */}
        <Boundary key={node}>
          <Switch>
            {pages.map(({ path, view: View }) => (
              <Route key={path} path={path}>
                <View key={path} />
              </Route>
            ))}
            {links[0] && (
              <Route path="/">
                <Redirect to={href(links[0].path)} replace />
              </Route>
            )}
            <Route>
              <Page title={t.noPage}>
                <Empty>
                  <To path="/">{t.toStart}</To>
                </Empty>
              </Page>
            </Route>
          </Switch>
        </Boundary>
      </main>
      <Notices />
    </div>
  );
}

class Boundary extends Component<{ children: ReactNode }, { failedAt?: string }> {
  override state: { failedAt?: string } = {};

  static getDerivedStateFromError(): { failedAt: string } {
    return { failedAt: location.pathname };
  }

  override render(): ReactNode {
    return this.state.failedAt === location.pathname ? <Alert color="red">{t.broken}</Alert> : this.props.children;
  }
}
